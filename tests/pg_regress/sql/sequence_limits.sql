-- A sequence gives every value up to max_value, and never wraps.
CREATE EXTENSION segseq;
SELECT seg_create('int', start => 2147483642, max_value => 2147483647),
       seg_create('big', start => 9223372036854775801),
       seg_create('short', max_value => 32767);

SELECT seg_nextval('int'), seg_nextval('big') FROM generate_series(1, 6);
SELECT seg_nextval('int');
\echo :SQLSTATE
SELECT seg_nextval('big');
\echo :SQLSTATE
\connect
SELECT seg_nextval('int');
SELECT seg_nextval('big');

-- A higher limit lets it go on, and a lower one holds for values in memory too.
UPDATE increment_config SET max_value = 3000000000 WHERE table_name = 'int';
SELECT seg_nextval('int');
UPDATE increment_config SET max_value = 2147483648 WHERE table_name = 'int';
SELECT seg_nextval('int');

-- A step is cut to a thousandth of what is left.
SELECT seg_nextval('short');
SELECT start_value FROM increment_config WHERE table_name = 'short';
