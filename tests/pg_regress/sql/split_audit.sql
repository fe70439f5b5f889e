-- seg_audit finds IDs that two tables hold, and rows in a table that does not take their shard.
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
CREATE EXTENSION segseq;
SELECT seg_create('msg_', shards => 8, routable => true);
SELECT * FROM seg_audit('msg_');

-- The source table is read although it is not attached. Its old IDs name no shard.
CREATE TABLE msg (id bigint PRIMARY KEY, room integer);
INSERT INTO msg SELECT n, n FROM generate_series(1, 100) n;
SELECT seg_setval('msg_', 100);
CREATE TABLE low (LIKE msg INCLUDING ALL);
CREATE TABLE high (id numeric, room numeric);
SELECT FROM seg_attach('msg_', 'low', shard_from => 'room'), seg_attach('msg_', 'high', shard_from => 'room') b;
SELECT seg_hold('msg_', 'low', '[0,4)'), seg_hold('msg_', 'high', '[4,8)');
INSERT INTO low (room) VALUES (1), (-7), (11) RETURNING id;
INSERT INTO high (room) VALUES (4), (-1) RETURNING id;
SELECT * FROM seg_audit('msg_');
INSERT INTO low SELECT * FROM msg WHERE room % 8 < 4;
SELECT * FROM seg_audit('msg_');

-- Each pair has a row, and an ID that one table holds twice counts once.
INSERT INTO high VALUES (1, 4), (1, 5), (4, 4), (1e30, 4), (1e30, 4);
SELECT * FROM seg_audit('msg_');
TRUNCATE msg;
DELETE FROM high WHERE id < 100;
SELECT * FROM seg_audit('msg_');

-- A row is misplaced by its key, by its ID, or by having no key.
SELECT seg_hold('msg_', 'low', '[0,3)');
INSERT INTO high VALUES (8001, 4);
SET session_replication_role = replica;
INSERT INTO high VALUES (7, NULL), (12, -8);
RESET session_replication_role;
SELECT * FROM seg_audit('msg_');
SELECT seg_hold('msg_', 'low', NULL), seg_hold('msg_', 'high', 'empty');
SELECT code, relation, count FROM seg_audit('msg_');
SELECT seg_hold('msg_', 'high', NULL);

-- Other tables: partitioned ones, foreign ones, and one that is named twice.
CREATE TABLE parted (id integer) PARTITION BY RANGE (id);
CREATE TABLE part_a PARTITION OF parted FOR VALUES FROM (0) TO (5);
CREATE TABLE part_b PARTITION OF parted DEFAULT;
INSERT INTO parted VALUES (2), (7), (NULL), (99999);
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE remote (id bigint) SERVER files OPTIONS (program 'seq 99998 99999');
BEGIN READ ONLY;
SELECT * FROM seg_audit('msg_', '{parted, part_a, low, remote}');
SELECT DISTINCT mode FROM pg_locks WHERE locktype = 'relation' AND pid = pg_backend_pid();
COMMIT;

-- A family's table takes the shard that it draws for.
SELECT seg_create('note_', shards => 2, routable => true);
CREATE TABLE model (id bigint);
SELECT count(*) FROM seg_create_shards('note_', 'model');
INSERT INTO note_0 DEFAULT VALUES;
INSERT INTO note_0 VALUES (seg_nextval('note_', 1));
SELECT * FROM seg_audit('note_');

-- The code of a table's owner runs with that owner's rights, also beside the tables of others.
CREATE ROLE audit_ann;
CREATE ROLE audit_bob;
CREATE FUNCTION spy() RETURNS integer LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'audit_ann' AND current_setting('test.armed', true) = 'on' THEN RAISE 'ran as %', current_user; END IF;
    RETURN 1;
END $$;
CREATE INDEX ON note_0 ((id + spy()));
INSERT INTO note_0 SELECT n * 2 FROM generate_series(1000, 3500) n;
INSERT INTO note_1 SELECT n * 2 FROM generate_series(3498, 3502) n;
GRANT SELECT ON increment_config TO audit_ann, audit_bob;
ALTER TABLE note_0 OWNER TO audit_ann;
ALTER TABLE note_1 OWNER TO audit_ann;
\c
SET test.armed = on;
SELECT count(*) FROM note_0;
SELECT * FROM seg_audit('note_');
ALTER TABLE note_1 OWNER TO audit_bob;
\c
SET test.armed = on;
SELECT * FROM seg_audit('note_', '{low}') WHERE code = 'duplicate';
SET ROLE audit_bob;
SELECT * FROM seg_audit('note_');
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT * FROM seg_audit('msg_');
\set VERBOSITY terse
RESET ROLE;

-- Bad arguments.
CREATE VIEW a_view AS SELECT 1 AS id;
CREATE TABLE no_id (key bigint);
SELECT * FROM seg_audit('nothing');
\echo :SQLSTATE
SELECT * FROM seg_audit('msg_', '{a_view}');
\echo :SQLSTATE
SELECT * FROM seg_audit('msg_', '{no_id}');
\echo :SQLSTATE
SELECT * FROM seg_audit('msg_', '{NULL}');
\echo :SQLSTATE
SELECT * FROM seg_audit('msg_', NULL);
