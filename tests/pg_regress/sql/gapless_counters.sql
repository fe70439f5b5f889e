-- Gapless counters: keys, blocks, rollback, limits and errors.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_gapless_create('invoice'), seg_gapless_create('receipt', start => 1000);
SELECT name, start, relation FROM seg_gapless_counters ORDER BY name;

-- Each key counts by itself, from start. A count takes a block.
SELECT seg_gapless_next('invoice'), seg_gapless_next('invoice'), seg_gapless_next('invoice', '2027');
SELECT seg_gapless_next('receipt', 'a', 10), seg_gapless_next('receipt', 'a'), seg_gapless_next('receipt', 'A');
SELECT key, last_value FROM seg_gapless.receipt ORDER BY key;

-- A rollback takes the numbers back, a new key's too.
BEGIN;
SELECT seg_gapless_next('invoice');
SAVEPOINT s;
SELECT seg_gapless_next('invoice'), seg_gapless_next('invoice', 'new');
ROLLBACK TO s;
SELECT seg_gapless_next('invoice'), seg_gapless_next('invoice', 'new');
ROLLBACK;
SELECT seg_gapless_next('invoice');

-- As a default, for many rows and keys in one statement, and in a prepared transaction.
CREATE TABLE invoices (number bigint DEFAULT seg_gapless_next('invoice', 'table'), n int);
INSERT INTO invoices (n) SELECT generate_series(1, 5000);
SELECT count(*) FROM invoices WHERE number = n;
SELECT count(DISTINCT (n % 1500, number)), max(number)
FROM (SELECT n, seg_gapless_next('invoice', 'k' || n % 1500) AS number FROM generate_series(1, 4500) n) drawn;
BEGIN;
SELECT seg_gapless_next('invoice');
PREPARE TRANSACTION 'held';
SELECT seg_gapless_next('invoice', nowait => true);
ROLLBACK PREPARED 'held';
SELECT seg_gapless_next('invoice', nowait => true);

-- It never wraps.
SELECT seg_gapless_create('top', 9223372036854775806);
SELECT seg_gapless_next('top', count => 3);
SELECT seg_gapless_next('top'), seg_gapless_next('top');
SELECT seg_gapless_next('top');

-- Removing a key would hand its numbers out again.
DELETE FROM seg_gapless.invoice;
TRUNCATE seg_gapless.invoice;

SELECT seg_gapless_create('invoice');
SELECT seg_gapless_create('invoice', if_not_exists => true);
SELECT seg_gapless_create(NULL);
SELECT seg_gapless_create('');
SELECT seg_gapless_create('x', NULL);
SELECT seg_gapless_create('x', -1);
SELECT seg_gapless_next('Invoice');
SELECT seg_gapless_next(NULL);
SELECT seg_gapless_next('invoice', NULL);
SELECT seg_gapless_next('invoice', count => 0);
SELECT seg_gapless_next('invoice', count => NULL);
SELECT seg_gapless_next('invoice', nowait => NULL);
BEGIN READ ONLY;
SELECT seg_gapless_next('invoice');
ROLLBACK;

-- A counter that is created again starts again.
SELECT seg_gapless_drop('receipt');
SELECT seg_gapless_drop('receipt');
SELECT seg_gapless_drop('receipt', if_exists => true);
SELECT seg_gapless_create('receipt', 0);
SELECT seg_gapless_next('receipt', 'a');

-- A role can be granted one counter, and cannot move it by hand.
CREATE ROLE clerk;
SELECT seg_gapless_grant('receipt', 'clerk');
SET ROLE clerk;
SELECT seg_gapless_next('receipt', 'a'), seg_gapless_next('receipt', 'clerk');
SELECT seg_gapless_next('invoice');
UPDATE seg_gapless.receipt SET last_value = 0;
SELECT seg_gapless_drop('receipt');
SELECT seg_gapless_create('mine');
RESET ROLE;
SELECT seg_gapless_revoke('receipt', 'clerk');
SET ROLE clerk;
SELECT seg_gapless_next('receipt', 'a');
