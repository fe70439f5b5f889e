-- seg_setval moves a sequence past a value, and returns the lowest that can still be drawn.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_create('s'), seg_create('unused'), seg_create('small', max_value => 100);

-- Within the values in memory, and then beyond the mark.
SELECT seg_nextval('s');
SELECT seg_setval('s', 500);
SELECT seg_nextval('s');
SELECT seg_setval('s', 50000);
SELECT start_value > 50000 AS durable FROM increment_config WHERE table_name = 's';
SELECT seg_nextval('s');

-- Before the first draw.
SELECT seg_setval('unused', 41);
SELECT seg_nextval('unused');

-- It never goes back by itself.
SELECT seg_setval('s', 10);
SELECT seg_setval('s', -9223372036854775808);
SELECT seg_nextval('s');

-- It is not rolled back.
BEGIN;
SELECT seg_setval('s', 100000);
ROLLBACK;
SELECT seg_nextval('s');

-- It holds for the statement that calls it, whose segment it voids.
SELECT n, id FROM (
    SELECT n, CASE WHEN n = 500 THEN seg_setval('s', 200000) END, seg_nextval('s') AS id
    FROM generate_series(1, 501) n OFFSET 0
) AS drawn WHERE n >= 499;

-- force restarts the sequence, and is transactional.
BEGIN;
SELECT seg_setval('s', 10, force => true);
SELECT seg_nextval('s');
ROLLBACK;
SELECT seg_nextval('s') > 200002 AS as_before;
SELECT seg_setval('s', 0, force => true);
SELECT seg_nextval('s');

-- The last value may be passed, which uses the sequence up. No more than that.
SELECT seg_setval('small', 101);
\echo :SQLSTATE
SELECT seg_setval('small', 100);
SELECT seg_nextval('small');

\set VERBOSITY sqlstate
SELECT seg_setval('s', 9223372036854775807);
SELECT seg_setval('s', 9223372036854775807, force => true);
SELECT seg_setval('s', -2, force => true);
SELECT seg_setval('s', NULL);
SELECT seg_setval(NULL, 1);
SELECT seg_setval('nothing', 1);
SELECT seg_setval('nothing', 1, force => true);
BEGIN READ ONLY;
SELECT seg_setval('s', 100);
ROLLBACK;
SELECT seg_nextval('s');
