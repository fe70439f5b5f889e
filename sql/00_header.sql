\echo Use "CREATE EXTENSION segseq" to load this file. \quit
