CREATE SCHEMA IF NOT EXISTS segseq;
CREATE EXTENSION IF NOT EXISTS segseq SCHEMA segseq;
SELECT segseq.seg_create('posts', if_not_exists => true);
SELECT segseq.seg_attach('posts');
