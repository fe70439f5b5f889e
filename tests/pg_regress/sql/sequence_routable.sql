-- The IDs of a routable sequence carry their shard: id % table_total.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_create('msg_', shards => 4, start => 1001, routable => true), seg_create('plain', shards => 4);

-- Until the first draw the shape may change.
UPDATE increment_config SET table_total = 10 WHERE routable;

SELECT shard, id, seg_shard_of('msg_', id)
FROM (SELECT shard, seg_nextval('msg_', shard) AS id FROM unnest('{3, 3, 0, 9}'::int[]) shard) AS drawn;
SELECT seg_currval('msg_');

-- IDs from before the first draw carry none.
SELECT seg_shard_of('msg_', 1000), seg_shard_of('msg_', -3), seg_shard_of('msg_', NULL);

-- A reservation is one shard's. Without a shard it is shard 0's, and the slots are the caller's.
SELECT * FROM seg_reserve('msg_', 3, shard => 7);
SELECT * FROM seg_reserve('msg_', 3);
SELECT seg_nextval('msg_', 0);
SELECT * FROM seg_reserve('msg_', 2, shard => 9, above => 2005);
SELECT seg_setval('msg_', 3005);
SELECT seg_nextval('msg_', 6);

SELECT seg_nextval('msg_');
\echo :SQLSTATE
SELECT seg_reserve('msg_', 1, shard => 10);
\echo :SQLSTATE
SELECT seg_shard_of('plain', 1);
\echo :SQLSTATE
SELECT seg_shard_of('nothing', 1);
\echo :SQLSTATE
SELECT seg_shard_of(NULL, 1);
\echo :SQLSTATE

UPDATE increment_config SET table_total = 20 WHERE table_name = 'msg_';
\echo :SQLSTATE
UPDATE increment_config SET routable = false WHERE table_name = 'msg_';
SELECT seg_nextval('plain');
UPDATE increment_config SET routable = true WHERE table_name = 'plain';

-- A slot must fit below max_value whole.
SELECT seg_create('short', shards => 10, start => 0, max_value => 15, routable => true);
SELECT seg_nextval('short', 9);
SELECT seg_nextval('short', 9);
