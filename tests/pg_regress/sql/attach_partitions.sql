-- Rows get their IDs whether they come through a parent or go straight to a partition.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never

CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY) PARTITION BY RANGE (id);
CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (1) TO (1000);
INSERT INTO events SELECT FROM generate_series(1, 3);
SELECT FROM seg_create('events');
SELECT * FROM seg_attach('events');
CREATE TABLE events_high PARTITION OF events FOR VALUES FROM (1000) TO (2000);
INSERT INTO events DEFAULT VALUES RETURNING id;
INSERT INTO events_low DEFAULT VALUES RETURNING id;
SELECT relation FROM seg_columns WHERE name = 'events' ORDER BY 1;

-- A family of partitions brings its parent along.
CREATE TABLE msg (id bigserial, user_id integer) PARTITION BY LIST ((user_id % 2));
CREATE TABLE msg_0 PARTITION OF msg FOR VALUES IN (0);
CREATE TABLE msg_1 PARTITION OF msg FOR VALUES IN (1);
INSERT INTO msg (user_id) VALUES (1), (2);
SELECT FROM seg_create('msg_', 2);
SELECT * FROM seg_attach('msg_');
INSERT INTO msg (user_id) VALUES (1), (2) RETURNING id;
SELECT relation, shard FROM seg_columns WHERE name = 'msg_' ORDER BY 1;

-- So does a family that inherits.
CREATE TABLE old (id bigserial);
CREATE TABLE old_0 () INHERITS (old);
CREATE TABLE old_1 () INHERITS (old);
SELECT FROM seg_create('old_', 2);
SELECT shard_table FROM seg_attach('old_');
SELECT relation, shard FROM seg_columns WHERE name = 'old_' ORDER BY 1;

-- A routable ID carries the shard of the partition that its row lands in.
CREATE TABLE mail (id bigserial, user_id integer) PARTITION BY LIST ((user_id % 2));
CREATE TABLE mail_0 PARTITION OF mail FOR VALUES IN (0);
CREATE TABLE mail_1 PARTITION OF mail FOR VALUES IN (1);
SELECT FROM seg_create('mail_', 2, routable => true);
SELECT shard_table, shard_no FROM seg_attach('mail_');
INSERT INTO mail (user_id) VALUES (1), (2), (4) RETURNING tableoid::regclass, id % 2 AS shard;
INSERT INTO mail_1 (user_id) VALUES (3) RETURNING id % 2 AS shard;
SELECT count(*) FROM seg_check();

-- With shard_from it carries that column, and the parent's trigger replaces those of the partitions.
SELECT shard_table FROM seg_attach('mail_', 'mail', shard_from => 'user_id');
INSERT INTO mail (user_id) VALUES (1), (2), (4) RETURNING user_id, id % 2 AS shard;
SELECT * FROM seg_columns WHERE name = 'mail_' ORDER BY relation;
SELECT count(*) FROM seg_check();

-- A table that is partitioned by the ID's remainder draws in the insert.
CREATE TABLE post (id bigint) PARTITION BY LIST ((id % 2));
CREATE TABLE post_0 PARTITION OF post FOR VALUES IN (0);
CREATE TABLE post_1 PARTITION OF post FOR VALUES IN (1);
SELECT FROM seg_create('post_', 2, routable => true);
SELECT * FROM seg_attach('post_');
SELECT * FROM seg_attach('post_', 'post', 1);
INSERT INTO post (id) VALUES (seg_nextval('post_', 1)) RETURNING tableoid::regclass;
SELECT count(*) FROM seg_check();
