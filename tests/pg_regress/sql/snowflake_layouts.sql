-- A user's own layouts, and the sequences that may use a layout.
CREATE EXTENSION segseq;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
\set SHOW_CONTEXT never

CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE statement;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(': ', SQLSTATE, SQLERRM, nullif(detail, ''));
END
$$;
\pset format unaligned
\pset tuples_only on

SELECT seg_create_layout('orders', epoch => '2024-01-01', tick => '10 ms', fields => 'Time:38,shard : 06,counter:12,node:4');
SELECT name, epoch, tick, fields, ends_at, built_in FROM seg_layouts WHERE name = 'orders';
SELECT * FROM seg_decode((100::bigint << 22) + (63 << 16) + (5 << 4) + 9, 'orders');

-- Names are taken once.
SELECT seg_create_layout('orders', '2024-01-01', 'time:38, shard:6, counter:12, node:4', '10 ms');
SELECT seg_create_layout('twitter', '2024-01-01', 'time:41, counter:12');
\echo :LAST_ERROR_SQLSTATE
SELECT seg_create_layout('orders', '2024-01-01', 'time:41, counter:12', if_not_exists => true);

-- Bad layouts are refused with the reason.
SELECT outcome(format('SELECT seg_create_layout(''bad'', ''2024-01-01'', %L)', fields))
FROM unnest(ARRAY[
    NULL, '', 'time:41,', 'time:41, worker:5, counter:12', 'time:41, counter:-1', 'time:41, counter:99999999999',
    'node:10, time:41, counter:12', 'counter:12', 'time:41, node:10', 'time:41, counter:6, counter:6',
    'time:41, node:0, counter:12', 'time:999999999, counter:1', 'time:43, node:10, counter:12',
    'time:1, node:31, counter:32', 'time:20, counter:12'
]) fields;
SELECT outcome(format('SELECT seg_create_layout(''bad'', %L, ''time:41, counter:12'')', epoch))
FROM unnest(ARRAY[NULL, '9000-01-01', '1969-12-31', '10000-01-01', 'infinity', '2024-01-01 00:00:00.0005']) epoch;
SELECT outcome(format('SELECT seg_create_layout(''bad'', ''2024-01-01'', ''time:41, counter:12'', %L)', tick))
FROM unnest(ARRAY[NULL, '0', '-1 ms', '1.5 ms', '2 s', '1 month', '170000000 years']) tick;
SELECT outcome(format('SELECT seg_create_layout(%L, ''2024-01-01'', ''time:41, counter:12'')', name))
FROM unnest(ARRAY[NULL, '']) name;
INSERT INTO seg_layouts (name, epoch, fields) VALUES ('bad', '2024-01-01', 'time:41');

-- SQL on the table takes a layout that this clock cannot draw with. Draws then fail.
INSERT INTO seg_layouts (name, epoch, fields)
VALUES ('future', '9000-01-01', 'time:41, counter:12'), ('past', '2001-01-01', 'time:30, counter:12');
SELECT seg_create('early', layout => 'future'), seg_create('late', layout => 'past');
SELECT outcome($$SELECT seg_nextval('early')$$);
SELECT outcome($$SELECT seg_nextval('late')$$);
SELECT severity, code, name FROM seg_check() WHERE name IN ('early', 'late') ORDER BY name;

-- What a sequence with a layout cannot be.
SELECT outcome(format('SELECT seg_create(''event'', %s)', arguments))
FROM unnest(ARRAY[
    $$layout => 'nothing'$$,
    $$layout => 'js53', node_total => 2$$,
    $$layout => 'orders', shards => 65$$,
    $$layout => 'twitter', shards => 4, routable => true$$,
    $$layout => 'orders', shards => 64$$
]) arguments;

-- A layout in use stays as it is, and so does a built-in one.
SELECT outcome(statement)
FROM unnest(ARRAY[
    $$UPDATE increment_config SET layout = 'twitter' WHERE table_name = 'event'$$,
    $$UPDATE increment_config SET layout = NULL WHERE table_name = 'event'$$,
    $$UPDATE seg_layouts SET tick = '5 ms' WHERE name = 'orders'$$,
    $$UPDATE seg_layouts SET name = 'other' WHERE name = 'orders'$$,
    $$SELECT seg_drop_layout('orders')$$,
    $$UPDATE seg_layouts SET epoch = '2020-01-01' WHERE name = 'twitter'$$,
    $$UPDATE seg_layouts SET built_in = true WHERE name = 'orders'$$,
    $$INSERT INTO seg_layouts (name, epoch, fields, built_in) VALUES ('new', '2024-01-01', 'time:41, counter:1', true)$$,
    $$DELETE FROM seg_layouts WHERE name = 'twitter'$$,
    $$TRUNCATE seg_layouts$$
]) statement;

-- Maintained columns cannot be written.
UPDATE seg_layouts SET spec = '{}', ends_at = now() WHERE name = 'orders';
SELECT outcome($$UPDATE increment_config SET layout_spec = replace(layout_spec, '38', '37') WHERE table_name = 'event'$$);
SELECT spec = layout_spec, ends_at FROM seg_layouts JOIN increment_config ON layout = name WHERE name = 'orders';

-- seg_check finds a layout that was changed behind the guard, and mends it.
SET session_replication_role = replica;
UPDATE seg_layouts SET tick = '5 ms' WHERE name = 'orders';
RESET session_replication_role;
SELECT fix FROM seg_check() WHERE code = 'layout_differs' \gexec
SELECT tick FROM seg_layouts WHERE name = 'orders';

-- Everybody may read layouts. Managing them takes a grant, and no right on increment_config.
CREATE ROLE regress_designer;
SET ROLE regress_designer;
SELECT count(*) FROM seg_layouts WHERE built_in;
SELECT seg_create_layout('theirs', '2024-01-01', 'time:41, counter:12');
SELECT seg_drop_layout('orders');
RESET ROLE;
GRANT INSERT, DELETE ON seg_layouts TO regress_designer;
SET ROLE regress_designer;
SELECT seg_create_layout('theirs', '2024-01-01', 'time:41, counter:12');
SELECT seg_drop_layout('theirs');
RESET ROLE;

-- An unused layout can go.
SELECT seg_drop('event');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT seg_drop_layout('orders');
ROLLBACK;
SELECT seg_drop_layout('orders');
SELECT seg_drop_layout('orders');
SELECT seg_drop_layout('orders', if_exists => true);
SELECT seg_drop_layout(NULL);
