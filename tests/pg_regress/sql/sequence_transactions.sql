-- A sequence is usable in the transaction that creates or changes it.
CREATE EXTENSION segseq;

BEGIN;
SELECT seg_create('s', step => 2);
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT seg_nextval('s'));
INSERT INTO t SELECT FROM generate_series(1, 3) RETURNING id;
INSERT INTO t DEFAULT VALUES RETURNING id;
SELECT seg_setval('s', 100);
SELECT * FROM seg_reserve('s', 10);
INSERT INTO t DEFAULT VALUES RETURNING id;
COMMIT;
SELECT seg_nextval('s') > max(id) AS goes_on_above FROM t;

-- Rolling back the creation takes everything back.
BEGIN;
SELECT seg_create('brief');
SELECT seg_nextval('brief'), seg_setval('brief', 500);
ROLLBACK;
SELECT seg_nextval('brief');
SELECT seg_create('brief');
SELECT seg_nextval('brief');

-- A transaction sees its own changes at once, and loses them with their savepoint.
BEGIN;
SAVEPOINT before;
UPDATE increment_config SET start_value = 1000000 WHERE table_name = 'brief';
SELECT seg_nextval('brief');
UPDATE increment_config SET flag = 1 WHERE table_name = 'brief';
SELECT seg_nextval('brief');
ROLLBACK TO before;
SELECT seg_nextval('brief');
COMMIT;

-- The extension itself may be new too.
DROP EXTENSION segseq CASCADE;
BEGIN;
CREATE EXTENSION segseq;
SELECT seg_create('s');
SELECT seg_nextval('s');
COMMIT;
SELECT seg_nextval('s') > 1 AS goes_on_above;

-- An ordinary draw writes nothing in the caller's transaction, and keeps no lock.
SELECT seg_create('cold');
BEGIN;
SELECT seg_nextval('cold');
SELECT pg_current_xact_id_if_assigned() AS xid, count(*) AS locks
FROM pg_locks WHERE pid = pg_backend_pid() AND relation = 'increment_config'::regclass;
COMMIT;
