-- seg_nextval and seg_currval.
CREATE EXTENSION segseq;
SELECT seg_create('msg_', shards => 23), seg_create('Order'), seg_create('zero', start => 0);

SELECT seg_currval('msg_');
\echo :SQLSTATE

-- All shards draw from the one row, and the shard may be left out.
SELECT seg_nextval('msg_', 0), seg_nextval('msg_', 22), seg_nextval('msg_');
SELECT seg_nextval('Order'), seg_nextval('Order', 0), seg_nextval('zero');
SELECT seg_currval('msg_'), seg_currval('Order'), seg_currval('zero');

-- The first draw moved the mark by one step.
SELECT start_value FROM increment_config WHERE table_name = 'msg_';

-- The name and the shard may differ from row to row.
SELECT name, seg_nextval(name, shard)
FROM (VALUES ('msg_', 5), ('Order', 0), ('msg_', 6), ('zero', 0)) AS calls (name, shard);

-- seg_currval belongs to the connection, and lastval() to native sequences.
\connect
SELECT seg_currval('msg_');
SELECT seg_nextval('msg_');
SELECT lastval();
DISCARD SEQUENCES;
SELECT seg_nextval('msg_');

SELECT seg_nextval('msg_', 23);
\echo :SQLSTATE
SELECT seg_nextval('msg_', -1);
SELECT seg_nextval('msg_', 4294967296);
SELECT seg_nextval('Order', 1);

-- NULL never becomes a NULL ID.
SELECT seg_nextval(NULL);
\echo :SQLSTATE
SELECT seg_nextval('msg_', NULL);
\echo :SQLSTATE
SELECT seg_currval(NULL);
\echo :SQLSTATE

-- Names match exactly. The hint offers a near miss.
SELECT seg_nextval('nothing');
\echo :SQLSTATE
SELECT seg_nextval('msg');
SELECT seg_nextval('Order_');
SELECT seg_nextval('order');
SELECT seg_nextval(' msg_ ');
SELECT seg_currval('nothing');
\echo :SQLSTATE

-- A read-only transaction cannot draw, even what is in memory.
BEGIN READ ONLY;
SELECT seg_currval('msg_');
SELECT seg_nextval('msg_');
\echo :SQLSTATE
ROLLBACK;
BEGIN;
SELECT seg_nextval('msg_');
SET TRANSACTION READ ONLY;
SELECT seg_nextval('msg_');
ROLLBACK;

-- None of those errors cost a value.
SELECT seg_nextval('msg_');
