-- seg_check finds each kind of trouble, and its fix runs as printed and mends it.
CREATE SCHEMA "Id Place";
CREATE EXTENSION segseq SCHEMA "Id Place";
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep '\n    '
\set check 'SELECT format($$%s %s %s$$, severity, code, name), problem, fix FROM "Id Place".seg_check();'
CREATE FUNCTION mend() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(SELECT fix FROM "Id Place".seg_check()) LOOP
        EXECUTE statement;
    END LOOP;
    RETURN format('findings left: %s', ARRAY(SELECT code FROM "Id Place".seg_check()));
END
$$;

-- A healthy set-up.
CREATE TABLE template (id bigint PRIMARY KEY);
SELECT FROM "Id Place".seg_create('msg_', 4);
SELECT FROM "Id Place".seg_create_shards('msg_', 'template');
SELECT FROM "Id Place".seg_create('unused', 8);
INSERT INTO msg_1 SELECT FROM generate_series(1, 10);
:check

-- Rows with explicit IDs, below the mark and above it.
INSERT INTO msg_2 VALUES (11);
:check
SELECT mend();
INSERT INTO msg_2 DEFAULT VALUES RETURNING id;
INSERT INTO msg_3 VALUES (5000000);
:check
SELECT * FROM "Id Place".seg_sync(headroom => 10);
:check

-- An integer column that is 90% used, and a column that refers to it.
CREATE TABLE orders (id serial PRIMARY KEY);
CREATE TABLE lines (order_id integer REFERENCES orders);
INSERT INTO orders VALUES (1932735283);
SELECT FROM "Id Place".seg_create('orders');
:check
SELECT FROM "Id Place".seg_attach('orders');
:check
SELECT mend();
SELECT FROM "Id Place".seg_create('short', start => 10, max_value => 10);
:check
SELECT FROM "Id Place".seg_nextval('short');
:check
SELECT split_part(fix, E'\n-- ', 2) FROM "Id Place".seg_check() WHERE starts_with(fix, '-- Only if') \gexec
SELECT mend();

-- Shards that are missing, not attached, or attached wrongly.
SELECT FROM "Id Place".seg_attach('msg_', auto_increment => true);
DROP TABLE msg_2;
:check
SELECT mend();
DROP TABLE msg_2;
CREATE TABLE msg_2 (id bigserial);
:check
SELECT mend();
SELECT bool_and(auto_increment) FROM "Id Place".seg_columns WHERE name = 'msg_';
SELECT FROM "Id Place".seg_attach('msg_');
ALTER TABLE msg_0 ALTER id SET DEFAULT "Id Place".seg_nextval('msg', 0);
ALTER TABLE msg_1 ALTER id SET DEFAULT "Id Place".seg_nextval('unused', 1);
ALTER TABLE msg_2 ALTER id SET DEFAULT "Id Place".seg_nextval('msg_', 3);
CREATE TABLE extra (key bigint DEFAULT "Id Place".seg_nextval('msg_', 9));
:check
SELECT mend();
CREATE TABLE lost (id bigint DEFAULT "Id Place".seg_nextval('not there'));
INSERT INTO lost VALUES (41);
UPDATE "Id Place".increment_config SET flag = 1 WHERE table_name = 'orders';
:check
SELECT split_part(fix, E'\n-- ', 2) FROM "Id Place".seg_check() WHERE starts_with(fix, '-- Only if') \gexec
SELECT mend();
INSERT INTO lost DEFAULT VALUES RETURNING id;
CREATE TABLE parent (id bigint, kind integer) PARTITION BY LIST (kind);
CREATE TABLE child PARTITION OF parent (id DEFAULT "Id Place".seg_nextval('orders')) DEFAULT;
:check
SELECT mend();

-- Triggers.
SELECT FROM "Id Place".seg_attach('orders', auto_increment => true);
ALTER TABLE orders DISABLE TRIGGER USER;
:check
SELECT mend();
ALTER TABLE orders RENAME id TO order_no;
INSERT INTO orders DEFAULT VALUES;
:check
SELECT mend();
UPDATE "Id Place".increment_config SET column_name = 'order_no' WHERE table_name = 'orders';
INSERT INTO orders VALUES (NULL) RETURNING order_no > 0;
ALTER TABLE "Id Place".increment_config DISABLE TRIGGER ALL;
SELECT DISTINCT severity, code FROM "Id Place".seg_check();
SELECT mend();
ALTER EVENT TRIGGER segseq_guard_assign_id DISABLE;
:check
SELECT mend();

-- Roles and publications.
CREATE ROLE "Writer";
GRANT INSERT ON msg_1 TO "Writer";
CREATE ROLE short_lived;
UPDATE "Id Place".increment_config SET usage_role = 'short_lived' WHERE table_name = 'unused';
DROP ROLE short_lived;
CREATE PUBLICATION everything FOR ALL TABLES;
CREATE PUBLICATION "Some" FOR TABLE msg_0, msg_1;
CREATE PUBLICATION unrelated FOR TABLE lines;
:check
SELECT mend();

-- A role that cannot read a table is told so.
GRANT USAGE ON SCHEMA "Id Place" TO "Writer";
GRANT SELECT ON ALL TABLES IN SCHEMA public TO "Writer";
REVOKE SELECT ON lost FROM "Writer";
SET ROLE "Writer";
:check
RESET ROLE;

-- A role that may insert, but lacks the usage_role.
UPDATE "Id Place".increment_config SET usage_role = 'short_lived' WHERE table_name = 'msg_';
:check
SELECT mend();

-- A family that draws into another column than the row names.
CREATE TABLE pair_0 (id bigint, pair_id bigint);
SELECT FROM "Id Place".seg_create('pair_', 1);
SELECT FROM "Id Place".seg_attach('pair_', column_name => 'pair_id');
:check

-- Where a person must decide, the fix is a comment, and still runs.
CREATE TABLE pinned (id serial, twice bigint GENERATED ALWAYS AS (2::bigint * id) STORED);
CREATE VIEW U&"two\000Alines" AS SELECT id FROM pinned;
SELECT FROM "Id Place".seg_create('pinned', start => 2000000000);
SELECT FROM "Id Place".seg_attach('pinned');
SELECT FROM "Id Place".seg_create('timed', layout => 'twitter');
:check
SELECT mend();

-- No fix replaces a lost sequence with one that would ignore shard_from.
CREATE TABLE mail (id bigint, user_id bigint);
SELECT FROM "Id Place".seg_create('mail', 4, routable => true);
SELECT FROM "Id Place".seg_attach('mail', 'mail', shard_from => 'user_id');
SET session_replication_role = replica;
DELETE FROM "Id Place".increment_config WHERE table_name = 'mail';
SELECT problem, fix IS NULL FROM "Id Place".seg_check() WHERE name = 'mail';
