-- A row that a column default uses cannot be deleted, truncated or renamed.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_create('msg_', shards => 2), seg_create('spare');
CREATE TABLE msg_0 (id bigint DEFAULT seg_nextval('msg_', 0));

DELETE FROM increment_config;
\echo :SQLSTATE
TRUNCATE increment_config;
\echo :SQLSTATE
UPDATE increment_config SET table_name = 'other' WHERE table_name = 'msg_';
\echo :SQLSTATE
SELECT seg_drop('msg_');
\echo :SQLSTATE

-- Other rows, and other changes, are free.
SELECT seg_drop('spare');
UPDATE increment_config SET table_name = 'msg_', table_total = 4;
INSERT INTO msg_0 DEFAULT VALUES RETURNING id;

ALTER TABLE msg_0 ALTER id DROP DEFAULT;
TRUNCATE increment_config;
SELECT seg_nextval('msg_', 0);
