-- seg_import takes over from other allocators, and seg_ddl rebuilds the configuration.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never

CREATE TABLE leaf_alloc (biz_tag varchar(128), max_id bigint, step integer, description text);
INSERT INTO leaf_alloc VALUES ('leaf', 5000, 2000);
CREATE TABLE tiny_id_info (id serial, biz_type varchar(63), begin_id bigint, max_id bigint, step integer, delta integer, remainder integer);
INSERT INTO tiny_id_info (biz_type, begin_id, max_id, step, delta, remainder) VALUES ('tiny', 1, 5000, 100000, 1, 0);
CREATE TABLE user_seq (id integer, next_id bigint, cache bigint);
INSERT INTO user_seq VALUES (0, 5000, 1000);
SELECT i.* FROM unnest('{leaf_alloc, tiny_id_info, user_seq}'::regclass[]) source, seg_import(source) i;
SELECT seg_nextval('leaf') AS leaf, seg_nextval('tiny') AS tinyid, seg_nextval('user_seq') AS vitess;

-- Run again, it only raises, also within the range that is in memory.
UPDATE leaf_alloc SET max_id = 10;
SELECT * FROM seg_import('leaf_alloc');
UPDATE leaf_alloc SET max_id = 5100;
SELECT * FROM seg_import('leaf_alloc', headroom => 100);
SELECT seg_nextval('leaf');

-- A MySQL increment_config, with the types that pgloader gives it.
CREATE SCHEMA mysql;
CREATE TABLE mysql.increment_config (
    "TABLE_NAME" varchar(64), table_total bigint, column_name varchar(64), start_value numeric, offset_value bigint, flag boolean);
INSERT INTO mysql.increment_config VALUES
    ('msg_', 23, 'msg_id', 70001, 500, false), ('msg_', 23, 'msg_id', 5, 500, false), ('gone', NULL, NULL, 9, 0, true);
SELECT * FROM seg_import('mysql.increment_config');
UPDATE mysql.increment_config SET start_value = 90 WHERE flag;
SELECT * FROM seg_import('mysql.increment_config');
SELECT table_name, table_total, column_name, offset_value, flag FROM increment_config ORDER BY table_name;

-- A bad source imports nothing.
SELECT * FROM seg_import(NULL);
SELECT * FROM seg_import('increment_config');
SELECT * FROM seg_import('pg_class');
SELECT * FROM seg_import('leaf_alloc', -1);
INSERT INTO leaf_alloc VALUES ('first', 1, 1), ('second', NULL, 1);
SELECT * FROM seg_import('leaf_alloc');
UPDATE leaf_alloc SET max_id = 9223372036854775807 WHERE max_id IS NULL;
SELECT * FROM seg_import('leaf_alloc');
SELECT count(*) FROM increment_config WHERE table_name = 'first';

TRUNCATE increment_config;
INSERT INTO seg_layouts (name, epoch, tick, fields) VALUES ('own', '2020-02-02 02:02:02.002+00', '10 ms', 'time:40, counter:20');
SELECT FROM seg_create('plain');
SELECT FROM seg_create('timed', layout => 'own');
INSERT INTO increment_config (table_name, table_total, column_name, start_value, offset_value, flag, max_value, max_offset, cache, routable, usage_role, node_total)
VALUES ('it''s', 4, 'Key', 77, 5, 1, 9000, 50, 2, true, 'postgres', 3);
SELECT * FROM seg_ddl();
CREATE TABLE saved AS SELECT * FROM seg_ddl() WITH ORDINALITY AS s (statement, place);
DROP EXTENSION segseq;
CREATE EXTENSION segseq;
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT saved.statement FROM saved ORDER BY place LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
SELECT ARRAY(SELECT seg_ddl()) = ARRAY(SELECT statement FROM saved ORDER BY place) AS same;
