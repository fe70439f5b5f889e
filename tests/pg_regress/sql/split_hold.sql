-- A table takes only the rows of the shards that seg_hold gives it.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE EXTENSION segseq;
\set map 'SELECT relation, shard_from, holds FROM seg_columns WHERE name = ''msg_'' ORDER BY relation::text;'
SELECT seg_create('msg_', shards => 8, routable => true);
CREATE TABLE msg (id bigint PRIMARY KEY, room integer, body text);
SELECT seg_hold('msg_', 'msg', '[0,4)');
\echo :SQLSTATE
SELECT count(*) FROM seg_attach('msg_', 'msg', shard_from => 'room');
INSERT INTO msg (room) SELECT generate_series(0, 7);
SELECT seg_hold('msg_', 'msg', '[0,4)');
:map

-- Inserts, COPY and updates of other shards are refused. Reads, deletes and replicated rows pass.
INSERT INTO msg (room) VALUES (3), (8), (-5);
INSERT INTO msg (room) VALUES (4);
\echo :SQLSTATE
\set VERBOSITY sqlstate
INSERT INTO msg (room) VALUES (-1);
INSERT INTO msg (id, room) VALUES (1, NULL);
INSERT INTO msg SELECT * FROM msg WHERE room = 5 ON CONFLICT DO NOTHING;
COPY msg (room) FROM stdin;
1
7
\.
UPDATE msg SET body = 'moved away' WHERE room = 5;
UPDATE msg SET room = 1 WHERE room = 5;
UPDATE msg SET room = NULL WHERE room = 1;
\set VERBOSITY default
UPDATE msg SET room = 2 WHERE room = 1;
\echo :SQLSTATE
UPDATE msg SET room = 9, body = 'same shard' WHERE room = 1 RETURNING room;
DELETE FROM msg WHERE room = 7 RETURNING room;
SET session_replication_role = replica;
INSERT INTO msg VALUES (2, 6);
UPDATE msg SET body = 'replicated' WHERE room = 6 RETURNING room;
RESET session_replication_role;

-- The rule sees the row as the user's triggers leave it.
\set VERBOSITY sqlstate
CREATE FUNCTION reroute() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.room := 6; RETURN NEW; END $$;
CREATE TRIGGER zzz BEFORE INSERT OR UPDATE ON msg FOR EACH ROW EXECUTE FUNCTION reroute();
INSERT INTO msg (room) VALUES (0);
UPDATE msg SET body = 'x' WHERE room = 0;
DROP TRIGGER zzz ON msg;

-- It does not pin the key's type, and LIKE does not copy it.
ALTER TABLE msg ALTER COLUMN room TYPE numeric;
INSERT INTO msg (room) VALUES (12);
CREATE TABLE alike (LIKE msg INCLUDING ALL);
INSERT INTO alike VALUES (1, 12);

-- Open, empty, absent and impossible ranges.
SELECT seg_hold('msg_', 'msg', '[6,)');
:map
SELECT seg_hold('msg_', 'msg', 'empty');
:map
INSERT INTO msg (room) VALUES (0);
SELECT seg_hold('msg_', 'msg', NULL);
:map
INSERT INTO msg (room) VALUES (5);
SELECT seg_hold('msg_', 'msg', '[-1,3)');
SELECT seg_hold('msg_', 'msg', '[8,)');
SELECT seg_hold('msg_', NULL, '[0,1)');
SELECT seg_hold('nothing', 'msg', '[0,1)');
CREATE ROLE hold_stranger;
GRANT SELECT, UPDATE ON increment_config, msg TO hold_stranger;
SET ROLE hold_stranger;
SELECT seg_hold('msg_', 'msg', '[0,1)');
RESET ROLE;
\set VERBOSITY default
SELECT seg_hold('msg_', 'msg', '[4,8]');

-- Attaching again keeps it, also after a rename, and is refused if it could not.
SELECT seg_hold('msg_', 'msg', '[0,4)');
ALTER TABLE msg RENAME room TO chat;
SELECT count(*) FROM seg_attach('msg_', 'msg', shard_from => 'chat', auto_increment => true);
:map
SELECT count(*) FROM seg_attach('msg_', 'msg', shard => 1);
ALTER TABLE msg DISABLE TRIGGER "~segseq_keep_id";
SELECT code, fix FROM seg_check();
SELECT fix FROM seg_check() \gexec

-- A table with a range is no member of the family, whatever its name.
CREATE TABLE msg_1 (LIKE msg);
SELECT count(*) FROM seg_attach('msg_', 'msg_1', shard_from => 'chat');
:map
SELECT seg_hold('msg_', 'msg_1', '[4,8)');
SELECT count(*) FROM seg_attach('msg_', 'msg_1', shard_from => 'chat');
:map
SELECT code, problem FROM seg_check();
SELECT count(*) FROM seg_attach('msg_');

-- Partitions follow their parent, also new ones, and a row cannot change its shard by moving.
\set VERBOSITY sqlstate
CREATE TABLE parted (id bigint, room integer) PARTITION BY RANGE (room);
CREATE TABLE part_a PARTITION OF parted FOR VALUES FROM (0) TO (1);
SELECT count(*) FROM seg_attach('msg_', 'parted', shard_from => 'room');
SELECT seg_hold('msg_', 'part_a', '[0,1)');
SELECT seg_hold('msg_', 'parted', '[0,2)');
CREATE TABLE part_b PARTITION OF parted DEFAULT;
SELECT count(*) FROM seg_attach('msg_', 'parted', shard_from => 'room');
CREATE TABLE heir () INHERITS (msg_1);
SELECT count(*) FROM seg_attach('msg_', 'msg_1', shard_from => 'chat');
:map
INSERT INTO parted (room) VALUES (0), (1);
INSERT INTO part_b (room) VALUES (2);
UPDATE parted SET room = 1 WHERE room = 0;
UPDATE parted SET room = 8 WHERE room = 0 RETURNING tableoid::regclass;
SELECT seg_hold('msg_', 'part_b', NULL);

-- Detaching removes it.
SET client_min_messages = error;
SELECT seg_detach('msg_') IS NOT NULL;
SELECT count(*) FROM pg_trigger WHERE tgname LIKE '~segseq%';
RESET client_min_messages;

-- With shard_from, each table of a family takes its own shard only, and stays a member.
SELECT seg_create('note_', shards => 4, routable => true);
CREATE TABLE note (id bigint, room_id bigint);
SELECT count(*) FROM seg_attach('note_', 'note', shard_from => 'room_id');
SELECT count(*) FROM seg_create_shards('note_', 'note');
SELECT relation, holds FROM seg_columns WHERE name = 'note_' ORDER BY relation::text;
INSERT INTO note_1 (room_id) VALUES (2);
UPDATE increment_config SET table_total = 5 WHERE table_name = 'note_';
INSERT INTO note_1 (room_id) VALUES (5) RETURNING seg_shard_of('note_', id);
DROP TABLE note_3;
SELECT code FROM seg_check() WHERE name = 'note_';
SELECT count(*) FROM seg_create_shards('note_', 'note');
SELECT count(*) FROM seg_attach('note_');
SELECT count(holds) FROM seg_columns WHERE name = 'note_';

-- The number of shards can change before the first draw, which leaves the rule behind.
SELECT seg_create('early', shards => 4, routable => true);
SELECT count(*) FROM seg_attach('early', 'alike', shard_from => 'room');
SELECT seg_hold('early', 'alike', '[0,2)');
UPDATE increment_config SET table_total = 16 WHERE table_name = 'early';
SELECT code, problem FROM seg_check() WHERE name = 'early';
