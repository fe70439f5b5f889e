-- The functions check rights on increment_config themselves. Each hint is the GRANT to run.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE ROLE "App User";
CREATE ROLE billing;
SELECT seg_create('s', max_offset => 20000), seg_create('invoice', usage_role => 'billing');
SELECT seg_nextval('s');

SET ROLE "App User";
SELECT seg_nextval('s');
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT seg_currval('s');
SELECT seg_reserve('s', 1);
SELECT seg_shard_of('s', 1);
SELECT seg_prewarm();
SELECT FROM segseq_internal.pools();
SELECT FROM segseq_internal.segments();
SELECT FROM segseq_internal.workers();
SELECT FROM increment_config;
-- Nor does it learn which names exist.
SELECT seg_nextval('invoic');
\set VERBOSITY default

-- SELECT lets it draw, and reserve up to the largest step.
RESET ROLE;
GRANT SELECT ON increment_config TO "App User";
SET ROLE "App User";
SELECT seg_nextval('s');
SELECT last_value - first_value + 1 AS count FROM seg_reserve('s', 20000);
SELECT seg_reserve('s', 20001);
SELECT seg_reserve('s', 1, above => 0);
SELECT seg_setval('s', 1000000);
\echo :SQLSTATE
SELECT seg_create('mine');
\echo :SQLSTATE
SELECT seg_drop('s');
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT seg_setval('s', 0, force => true);
SELECT segseq_internal.advance('s', 1000000);
SELECT segseq_internal.restripe('s', 2, 1000000, NULL);
\set VERBOSITY default

-- usage_role narrows who may draw.
SELECT seg_nextval('invoice');
\echo :SQLSTATE
SELECT seg_reserve('invoice', 1);
RESET ROLE;
GRANT billing TO "App User";
SET ROLE "App User";
SELECT seg_nextval('invoice');

-- If that role is gone, only superusers may.
RESET ROLE;
DROP ROLE billing;
SELECT seg_nextval('invoice');
SET ROLE "App User";
SELECT seg_nextval('invoice');

-- The rights on the table are all that changes need.
RESET ROLE;
GRANT INSERT, UPDATE, DELETE ON increment_config TO "App User";
SET ROLE "App User";
SELECT seg_create('mine');
SELECT seg_setval('mine', 99);
SELECT seg_nextval('mine');
SELECT seg_drop('mine');

-- Without UPDATE, an INSERT cannot change a row by posing as a restore.
RESET ROLE;
REVOKE UPDATE ON increment_config FROM "App User";
SET ROLE "App User";
\set VERBOSITY sqlstate
INSERT INTO increment_config (table_name, start_value, version) VALUES ('s', 5000000000, 1);
SELECT start_value < 5000000000 AS unchanged FROM increment_config WHERE table_name = 's';
