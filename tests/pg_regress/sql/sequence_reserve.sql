-- seg_reserve gives an application evenly spaced values of its own.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_create('s'), seg_create('small', max_value => 10);

SELECT * FROM seg_reserve('s', 100);
SELECT * FROM seg_reserve('s', 1);
SELECT seg_nextval('s');

-- They stay reserved after a rollback, and are not this connection's current value.
BEGIN;
SELECT * FROM seg_reserve('s', 10);
ROLLBACK;
SELECT seg_currval('s'), seg_nextval('s');

SELECT * FROM seg_reserve('s', 5, above => 1000);
SELECT * FROM seg_reserve('s', 5, above => 3);
SELECT * FROM seg_reserve('s', 5, above => 1000000);

-- More than any step.
SELECT * FROM seg_reserve('s', 5000000000) \gset
SELECT :first_value > 1000005 AS is_new, :last_value - :first_value + 1 AS count,
       seg_nextval('s') > :last_value AS draws_go_on_above;

-- A reservation that does not fit takes nothing.
SELECT * FROM seg_reserve('small', 11);
\echo :SQLSTATE
SELECT * FROM seg_reserve('small', 10);

SELECT seg_reserve('s', 0);
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT seg_reserve('s', -1);
SELECT seg_reserve('s', NULL);
SELECT seg_reserve('s', 1, shard => 1);
SELECT seg_reserve('s', 1, above => 9223372036854775807);
SELECT seg_reserve('s', 9223372036854775807);
SELECT seg_reserve(NULL, 1);
SELECT seg_reserve('nothing', 1);
BEGIN READ ONLY;
SELECT seg_reserve('s', 1);
ROLLBACK;
SELECT seg_nextval('s') = :last_value + 2 AS nothing_was_lost;
