-- seg_attach names the tables that it refuses, and changes nothing.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE TABLE msg_0 (id serial);
CREATE TABLE msg_2 (id text);
SELECT FROM seg_create('msg_', 4);

SELECT * FROM seg_attach(NULL);
SELECT * FROM seg_attach('msg');
SELECT * FROM seg_attach('msg_');
CREATE TABLE msg_1 (id numeric(10, 2));
CREATE TABLE msg_3 (key integer);
SELECT * FROM seg_attach('msg_');
ALTER TABLE msg_3 ADD id integer GENERATED ALWAYS AS (key) STORED;
SELECT * FROM seg_attach('msg_');
ALTER TABLE msg_1 ALTER id TYPE bigint;
ALTER TABLE msg_2 ALTER id TYPE bigint USING 0;
SELECT * FROM seg_attach('msg_');
ALTER TABLE msg_3 ALTER id DROP EXPRESSION;

-- Ambiguous families.
CREATE TABLE msg_4 (id bigint);
SELECT * FROM seg_attach('msg_');
ALTER TABLE msg_4 RENAME TO msg_01;
SELECT * FROM seg_attach('msg_');
DROP TABLE msg_01;
CREATE SCHEMA copy;
CREATE TABLE copy.msg_2 (id bigint);
SELECT * FROM seg_attach('msg_');
SELECT * FROM seg_attach('msg_', schema => 'nowhere');

-- IDs that collide, or leave no room.
INSERT INTO msg_0 VALUES (7), (8), (9), (9);
INSERT INTO msg_1 VALUES (7), (8), (NULL);
INSERT INTO msg_2 VALUES (NULL);
SELECT * FROM seg_attach('msg_', schema => 'public', check_collisions => true);
INSERT INTO msg_2 VALUES (2147483647);
SELECT * FROM seg_attach('msg_', schema => 'public');
CREATE TABLE huge (id numeric);
INSERT INTO huge VALUES (18446744073709551615);
SELECT * FROM seg_attach('msg_', 'huge');

-- Arguments.
CREATE VIEW a_view AS SELECT 1 AS id;
SELECT * FROM seg_attach('msg_', 'a_view');
SELECT * FROM seg_attach('msg_', 'msg_0', 4);
SELECT * FROM seg_attach('msg_', shard => 1);
SELECT * FROM seg_attach('msg_', 'msg_0', schema => 'public');
SELECT * FROM seg_attach('msg_', 'msg_0', headroom => -1);
SELECT * FROM seg_attach('msg_', 'msg_3', shard_from => 'key');
SELECT FROM seg_create('routed', 4, routable => true);
SELECT * FROM seg_attach('routed', 'msg_3');
SELECT * FROM seg_attach('routed', 'msg_3', 1, shard_from => 'key');
SELECT * FROM seg_attach('routed', 'msg_3', shard_from => 'id');
SELECT * FROM seg_attach('routed', 'msg_3', shard_from => 'user_id');
SELECT FROM seg_create('timed', layout => 'js53');
SELECT * FROM seg_attach('timed', 'msg_0');
UPDATE increment_config SET flag = 1 WHERE table_name = 'routed';
SELECT * FROM seg_attach('routed', 'msg_3', 1);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT * FROM seg_attach('msg_', 'msg_0');
ROLLBACK;

SELECT count(*) FROM seg_columns;
SELECT start_value, max_value FROM increment_config WHERE table_name = 'msg_';
INSERT INTO msg_0 DEFAULT VALUES RETURNING id, lastval();

-- Without those rows, the check passes.
DELETE FROM msg_1 WHERE id IS NOT NULL;
DELETE FROM msg_2 WHERE id IS NOT NULL;
SELECT * FROM seg_attach('msg_', schema => 'public', check_collisions => true);
