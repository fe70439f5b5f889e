-- seg_create inserts a row of increment_config, and seg_drop deletes it.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never

SELECT seg_create('plain');
SELECT seg_create('msg_', 23, 'msg_id', 1000, 500);
SELECT seg_create('tuned', shards => 4, max_value => 1000000, max_offset => 0, cache => 1,
                  routable => true, usage_role => 'pg_monitor');
SELECT table_name, table_total, column_name, start_value, offset_value, flag,
       max_value, max_offset, cache, routable, usage_role
FROM increment_config ORDER BY id;

-- A name is taken once. if_not_exists leaves the row as it is.
SELECT seg_create('msg_');
\echo :SQLSTATE
SELECT seg_create('msg_', start => 5, if_not_exists => true);
SELECT seg_nextval('msg_', 0);

SELECT seg_drop('msg_');
SELECT seg_drop('msg_');
\echo :SQLSTATE
SELECT seg_drop('msg_', if_exists => true);

-- A sequence that is created again starts at its own start.
SELECT seg_create('msg_', start => 7);
SELECT seg_nextval('msg_');

-- Bad arguments.
SELECT seg_create(NULL);
\echo :SQLSTATE
SELECT seg_drop(NULL);
\echo :SQLSTATE
SELECT seg_create('bad', shards => 65537);
\echo :SQLSTATE
SELECT seg_create('bad', routable => true);
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT seg_create('');
SELECT seg_create(repeat('n', 129));
SELECT seg_create('bad', shards => -1);
SELECT seg_create('bad', column_name => '');
SELECT seg_create('bad', start => -1);
SELECT seg_create('bad', step => 0);
SELECT seg_create('bad', step => NULL);
SELECT seg_create('bad', cache => 0);
SELECT seg_create('bad', max_offset => -1);
SELECT seg_create('bad', max_value => 9223372036854775807);
\set VERBOSITY default

-- A usage_role may be created later.
SELECT seg_create('early', usage_role => 'no such role');
SELECT table_name FROM increment_config ORDER BY 1;
