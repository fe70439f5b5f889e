-- seg_blocks, and the findings about blocks.
SELECT to_regnamespace('segseq') IS NULL AS is_extension \gset
\if :is_extension
CREATE SCHEMA segseq;
CREATE EXTENSION segseq SCHEMA segseq;
CREATE ROLE regress_owner;
GRANT CREATE ON DATABASE :"DBNAME" TO regress_owner;
GRANT USAGE ON SCHEMA segseq TO regress_owner;
GRANT SELECT ON segseq.increment_config TO regress_owner;
SET ROLE regress_owner;
\endif
SET search_path = app, segseq;
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE SCHEMA app;
CREATE SCHEMA elsewhere;
CREATE VIEW elsewhere.findings AS SELECT * FROM seg_check() WHERE code LIKE 'block%';
CREATE TABLE a (id bigserial);
CREATE TABLE b (id bigserial);
CREATE SEQUENCE elsewhere.shared;
SELECT count(*) FROM elsewhere.findings;
SELECT * FROM seg_lend('app', first_value => 5000, block => 1000);
SELECT setval('a_id_seq', 5798);
SELECT * FROM seg_blocks ORDER BY 1;
SELECT count(*) FROM seg_check();

\pset format unaligned
SELECT nextval('a_id_seq');
ALTER SEQUENCE b_id_seq RESTART 5900;
SELECT * FROM elsewhere.findings;
SELECT * FROM seg_lend('app', first_value => 6000, block => 1000);

-- Each way to be without a block. The fix mends those that it can.
CREATE TABLE fresh (id bigserial, shared bigint DEFAULT nextval('elsewhere.shared'));
ALTER SEQUENCE a_id_seq NO MAXVALUE;
ALTER SEQUENCE b_id_seq CYCLE;
SELECT * FROM elsewhere.findings;
SELECT DISTINCT fix FROM elsewhere.findings \gexec
SELECT name FROM elsewhere.findings;
SELECT count(*) FROM seg_lend('app', exclude => '{b_id_seq, elsewhere.shared}');
SELECT count(*) FROM elsewhere.findings;

-- The record follows renames.
ALTER TABLE a_id_seq RENAME TO renamed;
ALTER SCHEMA app RENAME TO "New 'name'";
SELECT * FROM seg_blocks ORDER BY 1;
SELECT count(*) FROM elsewhere.findings;
ALTER SCHEMA "New 'name'" RENAME TO app;

-- A restore makes the record anew.
SELECT pg_get_functiondef('app.segseq_block'::regproc) AS dumped \gset
DROP FUNCTION app.segseq_block;
SELECT count(*) FROM seg_blocks;
:dumped;
SELECT * FROM elsewhere.findings;
SELECT * FROM seg_lend('app', first_value => 7000, block => 1000, sequences => '{renamed}');
SELECT code, name FROM elsewhere.findings;
SELECT * FROM seg_lend('app', first_value => 8000, block => 1000);
SELECT count(*) FROM elsewhere.findings;

-- A spoiled record is read as one without blocks, and is never run.
CREATE OR REPLACE FUNCTION app.segseq_block() RETURNS jsonb LANGUAGE plpgsql AS 'BEGIN RAISE $$it ran$$; END';
SELECT code, name FROM elsewhere.findings;
