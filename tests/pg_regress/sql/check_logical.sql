-- The origin finds replication that would leave a copy with old marks.
CREATE EXTENSION segseq;
\pset format unaligned
\pset tuples_only on
\set check 'SELECT code, problem, fix FROM seg_check();'
SELECT FROM seg_create('t');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT seg_nextval('t'));

CREATE PUBLICATION p FOR TABLE t, increment_config WITH (publish = 'insert');
:check
ALTER PUBLICATION p SET (publish = 'insert, update');
:check
DROP PUBLICATION p;

-- Refills fire only the triggers that a replica would.
CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER delta AFTER INSERT OR UPDATE OR DELETE ON increment_config FOR EACH ROW EXECUTE FUNCTION note_change();
:check
SELECT fix FROM seg_check() \gexec
:check

-- The columns that the check reads of pglogical's two tables.
CREATE SCHEMA pglogical;
CREATE TABLE pglogical.replication_set AS SELECT 1::oid AS set_id, 'default'::name AS set_name, true AS replicate_update;
CREATE TABLE pglogical.replication_set_table (set_id oid, set_reloid regclass, set_att_list text[], set_row_filter text);
INSERT INTO pglogical.replication_set_table VALUES (1, 't');
:check
INSERT INTO pglogical.replication_set_table VALUES (1, 'increment_config');
:check
