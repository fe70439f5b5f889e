-- The trigger behind auto_increment and shard_from.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE TABLE t (gone text, id integer PRIMARY KEY, body text);
ALTER TABLE t DROP gone;
SELECT FROM seg_create('t');
SELECT FROM seg_attach('t', auto_increment => true);
SELECT seg_last_insert_id();

INSERT INTO t VALUES (DEFAULT), (NULL), (0), (10), (-3), (NULL), (7), (DEFAULT) RETURNING id;
SELECT seg_last_insert_id();
-- Neither an explicit value nor a failed statement changes it.
DELETE FROM t WHERE id = 12;
INSERT INTO t VALUES (12);
INSERT INTO t VALUES (NULL), (12);
SELECT seg_last_insert_id();
-- Within a statement it is still that of the statement before.
INSERT INTO t VALUES (NULL, seg_last_insert_id()), (NULL, seg_last_insert_id()) RETURNING *;
COPY t FROM stdin;
50000	explicit
\N	null
0	zero
\.
SELECT seg_last_insert_id(), max(id) FROM t;

-- Inserts by a trigger do not count. Those of a procedure do.
CREATE TABLE audit (id smallint);
SELECT FROM seg_create('audit');
SELECT FROM seg_attach('audit', auto_increment => true);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (0); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION audit();
INSERT INTO t VALUES (NULL);
INSERT INTO t VALUES (100);
SELECT seg_last_insert_id();
DO $$
BEGIN
    FOR i IN 1 .. 2 LOOP
        INSERT INTO audit VALUES (NULL), (NULL);
        RAISE NOTICE '%', seg_last_insert_id();
    END LOOP;
END
$$;

-- A function in SQL has its own too, and one that only selects is still inlined.
CREATE FUNCTION in_text() RETURNS bigint LANGUAGE sql AS 'insert into audit values (0); select seg_last_insert_id()';
CREATE FUNCTION atomic() RETURNS bigint LANGUAGE sql BEGIN ATOMIC INSERT INTO audit VALUES (0); SELECT seg_last_insert_id(); END;
CREATE FUNCTION inlined() RETURNS integer LANGUAGE sql RETURN 1 + 1;
SELECT seg_last_insert_id() AS before, in_text(), atomic(), seg_last_insert_id() AS after;
EXPLAIN (VERBOSE, COSTS OFF) SELECT inlined();
-- So has a function that fails.
CREATE FUNCTION failing() RETURNS void LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (0); RAISE 'no'; END $$;
SELECT failing();
SELECT seg_last_insert_id();

-- A row counts if a trigger moves it to a child table, if it has two such columns, or if nothing counts rows.
CREATE TABLE routed (id bigint, other bigint);
CREATE TABLE routed_1 () INHERITS (routed);
SELECT FROM seg_create('routed', start => 700);
SELECT FROM seg_attach('routed', auto_increment => true);
CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO routed_1 VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER the_last BEFORE INSERT ON routed FOR EACH ROW EXECUTE FUNCTION route();
INSERT INTO routed VALUES (0);
SELECT seg_last_insert_id();
SELECT FROM seg_create('other', start => 800);
SELECT FROM seg_attach('other', 'routed_1', column_name => 'other', auto_increment => true);
INSERT INTO routed_1 VALUES (0, 0), (0, 0);
SELECT seg_last_insert_id();
SET track_counts = off;
INSERT INTO routed_1 VALUES (0, 0);
SELECT seg_last_insert_id();
RESET track_counts;

-- A statement that fails does not count, also if the error is caught or the statement is a COPY.
DO $$
BEGIN
    INSERT INTO audit SELECT 0 / n FROM generate_series(1, 0, -1) n;
EXCEPTION WHEN division_by_zero THEN
    RAISE NOTICE '%', seg_last_insert_id();
END
$$;
BEGIN;
SAVEPOINT before_copy;
COPY audit FROM stdin;
0
wrong
\.
ROLLBACK TO before_copy;
SELECT seg_last_insert_id();
-- A value that the user drew earlier is an explicit one.
SELECT seg_nextval('audit') AS drawn \gset
INSERT INTO audit VALUES (:drawn);
SELECT seg_last_insert_id();
WITH inserted AS (INSERT INTO audit VALUES (DEFAULT) RETURNING id) SELECT id FROM inserted;
SELECT seg_last_insert_id();
COMMIT;

-- The top of the type ends the sequence.
INSERT INTO audit VALUES (32767);
INSERT INTO audit VALUES (NULL);

-- numeric holds values that no sequence reaches.
CREATE TABLE unsigned (id numeric NOT NULL);
SELECT FROM seg_create('unsigned');
SELECT FROM seg_attach('unsigned', auto_increment => true);
INSERT INTO unsigned VALUES (0.0), (5000000000), (NULL), (0.5), ('NaN'), (-1e40), (0) RETURNING id;
INSERT INTO unsigned VALUES (18446744073709551615);
INSERT INTO unsigned VALUES (NULL);

-- One statement is one statement, over any number of partitions.
CREATE TABLE parted (id bigint, kind integer) PARTITION BY LIST (kind);
CREATE TABLE parted_a PARTITION OF parted FOR VALUES IN (1);
SELECT FROM seg_create('parted');
SELECT FROM seg_attach('parted', auto_increment => true);
CREATE TABLE parted_b (kind integer, id bigint);
ALTER TABLE parted ATTACH PARTITION parted_b FOR VALUES IN (2);
INSERT INTO parted VALUES (NULL, 2), (DEFAULT, 1), (20, 2), (0, 1) RETURNING *;
SELECT seg_last_insert_id();

-- shard_from.
CREATE TABLE mail (id bigint PRIMARY KEY, user_id bigint);
SELECT FROM seg_create('mail', 4, routable => true);
SELECT FROM seg_attach('mail', 'mail', shard_from => 'user_id');
INSERT INTO mail (user_id) VALUES (1), (7), (8), (-1) RETURNING user_id, id, seg_shard_of('mail', id);
INSERT INTO mail VALUES (0, NULL) RETURNING id;
INSERT INTO mail (user_id) VALUES (NULL);
SELECT FROM seg_attach('mail', 'mail', shard_from => 'user_id', auto_increment => true);
INSERT INTO mail VALUES (1001, 1), (0, 2) RETURNING id;

-- Attaching numbers the rows that hold NULL or 0, each for its shard.
CREATE TABLE loose (id bigint, user_id integer);
INSERT INTO loose VALUES (NULL, 1), (2000, 0), (0, -1), (-4, 0);
SELECT next_value FROM seg_attach('mail', 'loose', shard_from => 'user_id', auto_increment => true);
SELECT * FROM loose ORDER BY id;
-- A 0 that is a real ID stays, and so do the rows of a table that refuses the update.
CREATE TABLE counted (id serial);
CREATE TABLE referred (id integer UNIQUE, parent integer REFERENCES referred (id));
CREATE TABLE refusing (id integer CHECK (id < 1));
INSERT INTO counted VALUES (0);
INSERT INTO referred VALUES (0), (NULL);
INSERT INTO refusing VALUES (NULL);
SET client_min_messages = warning;
SELECT name FROM unnest('{counted, referred, refusing}'::text[]) name, seg_create(name), seg_attach(name, auto_increment => true);
RESET client_min_messages;
SELECT id FROM counted UNION ALL SELECT id FROM referred UNION ALL SELECT id FROM refusing ORDER BY 1;

-- A copy gets the default but not the trigger. seg_check finds it, and its fix numbers what it has stored.
CREATE TABLE copied (LIKE referred INCLUDING ALL);
INSERT INTO copied VALUES (0);
SELECT fix FROM seg_check() WHERE code = 'auto_increment_missing' \gexec
INSERT INTO copied VALUES (0);
SELECT id FROM copied ORDER BY 1;

-- Without auto_increment, attaching takes the trigger away.
SELECT FROM seg_attach('t');
INSERT INTO t VALUES (NULL);

-- A restore may load rows before their sequence.
CREATE TABLE early (id bigint);
CREATE TRIGGER early BEFORE INSERT ON early FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('early', 'id', '', '', 'auto_increment');
INSERT INTO early VALUES (5);
INSERT INTO early VALUES (NULL);

-- The function refuses any other use.
SELECT segseq_assign_id();
CREATE TABLE misused (id bigint, body text);
CREATE TRIGGER misuse AFTER INSERT ON misused FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('t', 'id', '', '');
INSERT INTO misused DEFAULT VALUES;
CREATE OR REPLACE TRIGGER misuse BEFORE INSERT ON misused EXECUTE FUNCTION segseq_assign_id('t', 'id', '', '');
INSERT INTO misused DEFAULT VALUES;
CREATE OR REPLACE TRIGGER misuse BEFORE INSERT ON misused FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('t');
INSERT INTO misused DEFAULT VALUES;
CREATE OR REPLACE TRIGGER misuse BEFORE INSERT ON misused FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('t', 'body', '', '');
INSERT INTO misused DEFAULT VALUES;
