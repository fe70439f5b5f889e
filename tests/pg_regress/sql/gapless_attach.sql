-- Moving a counter, and numbering a table's rows from it.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_gapless_create('c', start => 10);
SELECT seg_gapless_setval('c', 50), seg_gapless_next('c'), seg_gapless_setval('c', 20), seg_gapless_next('c');
SELECT seg_gapless_setval('c', 2, 'low'), seg_gapless_next('c', 'low');

-- It goes on after what the table holds, for each key, and shares its keys with seg_gapless_next.
CREATE TABLE daily ("Day" date, number integer NOT NULL, note text);
INSERT INTO daily VALUES ('2026-03-01', 70), ('2026-03-01', 41), (NULL, 900);
SELECT seg_gapless_create('daily'), seg_gapless_attach('daily', 'daily', 'number', '{Day}');
SET DateStyle = 'German, DMY';
INSERT INTO daily VALUES ('01.03.2026'), ('02.03.2026') RETURNING number;
SET DateStyle = ISO;
INSERT INTO daily VALUES ('2026-03-01', NULL), ('2026-03-01', 5) RETURNING number;
SELECT seg_gapless_next('daily', '2026-03-02');
INSERT INTO daily DEFAULT VALUES;
ALTER TABLE daily RENAME "Day" TO day;
ALTER TABLE daily RENAME number TO no;
COPY daily (day) FROM stdin;
2026-03-02
\.
UPDATE daily SET day = '2026-03-09' WHERE no = 3 RETURNING no;
SELECT seg_gapless_drop('daily');
SELECT seg_gapless_attach('c', 'daily', 'no');
SELECT seg_gapless_attach('daily', 'daily', 'no', '{day}', at_commit => true);
SELECT seg_gapless_attach('c', 'daily', 'note');
SELECT seg_gapless_attach('c', 'daily', 'missing');
SELECT seg_gapless_attach('c', 'pg_roles', 'oid');
SELECT seg_gapless_detach('daily', 'daily'), seg_gapless_drop('daily');

-- Several key columns, one of them generated, in partitions whose columns lie otherwise.
CREATE TABLE parted (tenant text, at timestamptz, year integer GENERATED ALWAYS AS (extract(year FROM at AT TIME ZONE 'UTC')) STORED, number numeric)
PARTITION BY LIST (tenant);
CREATE TABLE rest (number numeric, at timestamptz, tenant text, year integer GENERATED ALWAYS AS (extract(year FROM at AT TIME ZONE 'UTC')) STORED);
ALTER TABLE parted ATTACH PARTITION rest DEFAULT;
INSERT INTO parted (tenant, at, number) VALUES ('a,b', '2026-05-01', 7);
SELECT seg_gapless_create('parted'), seg_gapless_attach('parted', 'parted', 'number', '{tenant, year}');
INSERT INTO parted VALUES ('a,b', '2026-06-01'), ('a,b', '2027-06-01'), ('a', '2026-06-01') RETURNING tenant, year, number;
SELECT seg_gapless_attach('parted', 'parted', 'number', '{tenant, year}', at_commit => true);
INSERT INTO parted VALUES ('a,b', '2026-06-01') RETURNING number;
SELECT key, last_value FROM seg_gapless.parted ORDER BY key;

-- At commit, a row that was skipped, deleted, rolled back or numbered by hand takes no number.
CREATE TABLE invoices (id integer PRIMARY KEY, tenant integer, number bigint, UNIQUE (tenant, number) DEFERRABLE INITIALLY DEFERRED);
SELECT seg_gapless_create('invoice'), seg_gapless_attach('invoice', 'invoices', 'number', '{tenant}', true), seg_queue_create('outbox');
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM seg_queue_push_at_commit('outbox', to_jsonb(NEW)); RETURN NULL; END $$;
CREATE TRIGGER announce AFTER UPDATE OF number ON invoices FOR EACH ROW EXECUTE FUNCTION announce();
BEGIN;
INSERT INTO invoices SELECT n, 1 FROM generate_series(1, 6) n;
SET CONSTRAINTS ALL IMMEDIATE;
INSERT INTO invoices VALUES (1, 1) ON CONFLICT (id) DO NOTHING;
DELETE FROM invoices WHERE id = 2;
UPDATE invoices SET tenant = 2 WHERE id = 3;
UPDATE invoices SET id = 40 WHERE id = 4;
UPDATE invoices SET number = 99 WHERE id = 5;
SAVEPOINT s;
INSERT INTO invoices VALUES (7, 1);
DELETE FROM invoices WHERE id = 6;
UPDATE invoices SET tenant = 3 WHERE id = 1;
ROLLBACK TO s;
SELECT count(*) FROM seg_gapless.invoice;
COMMIT;
SELECT * FROM invoices ORDER BY tenant, number;
SELECT seq, payload FROM seg_queue_entries('outbox');

-- What would lose or repeat a number fails the commit.
INSERT INTO invoices VALUES (8, 2, 2), (9, 2, NULL);
INSERT INTO invoices VALUES (8, NULL);
BEGIN;
INSERT INTO invoices VALUES (8, 1);
SET CONSTRAINTS ALL IMMEDIATE;
ALTER TABLE invoices ALTER id TYPE bigint;
COMMIT;
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
CREATE TRIGGER skip BEFORE UPDATE ON invoices FOR EACH ROW EXECUTE FUNCTION skip();
INSERT INTO invoices VALUES (8, 1);
SELECT key, last_value FROM seg_gapless.invoice ORDER BY key;
