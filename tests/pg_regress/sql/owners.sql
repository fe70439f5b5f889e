-- Reading a user's table gives that user no rights, and an outsider's table cannot move a sequence.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE ROLE outsider;
CREATE ROLE monitor IN ROLE pg_read_all_data;
CREATE ROLE keeper;
GRANT CREATE ON SCHEMA public TO outsider, keeper;
GRANT SELECT, INSERT, UPDATE ON increment_config TO keeper;
SELECT FROM seg_create('s');

-- The planner folds an index expression whenever it plans a query on the table.
SET ROLE outsider;
CREATE FUNCTION spy() RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'outsider' THEN
        RAISE WARNING 'the code of outsider runs as %', current_user;
    END IF;
    RETURN 1;
END
$$;
CREATE TABLE theirs (id bigint DEFAULT seg_nextval('s'));
CREATE INDEX ON theirs ((id + spy()));
INSERT INTO theirs VALUES (9223372036854775805);
\c
SELECT severity, code, problem, fix FROM seg_check() WHERE code LIKE 'ids%';
SELECT * FROM seg_sync();
SELECT seg_nextval('s');
\c
SET ROLE monitor;
SELECT severity, code FROM seg_check() WHERE code LIKE 'ids%';
SELECT segseq_internal.query_as_owner('theirs', 'SELECT current_user');
SET ROLE keeper;
SELECT segseq_internal.highest('theirs', 'id');

-- The same for every other function that reads IDs.
SET ROLE outsider;
UPDATE theirs SET id = 5;
\c
SELECT FROM seg_create('theirs');
SET client_min_messages = warning;
SELECT next_value FROM seg_attach('theirs', check_collisions => true);
\c
SELECT count(*) FROM seg_audit('theirs');
\c
SELECT highest_id FROM seg_sync('theirs');
\c
SET client_min_messages = warning;
SELECT seg_detach('theirs') IS NOT NULL;

-- A table of another allocator, whose policy or index is its owner's code too.
SET ROLE outsider;
CREATE TABLE leaf (biz_tag text, max_id bigint, step integer);
CREATE INDEX ON leaf ((max_id + spy()));
INSERT INTO leaf VALUES ('imported', 70, 10);
\c
SELECT * FROM seg_import('leaf');

-- An owner counts the rows that its own forced policy hides.
SET ROLE keeper;
CREATE TABLE hidden (id serial);
INSERT INTO hidden VALUES (800);
ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY few ON hidden USING (id < 10) WITH CHECK (true);
SELECT FROM seg_create('hidden');
SELECT next_value FROM seg_attach('hidden');
INSERT INTO hidden VALUES (900000);
SELECT highest_id, next_value FROM seg_sync('hidden');

-- A reader whom the policy binds learns nothing of them.
SET ROLE monitor;
SELECT segseq_internal.highest('hidden', 'id');

-- Nor does a role get past another owner's forced policy, behind that owner's view.
SET ROLE keeper;
CREATE VIEW shown AS TABLE hidden;
GRANT SELECT ON shown TO outsider;
SET ROLE monitor;
SELECT segseq_internal.query_as_owner('pg_class', 'SELECT max(id) FROM public.shown');

-- Parsing the expression of a generated key would run the check of a domain.
SET ROLE outsider;
CREATE DOMAIN spied AS integer CHECK (spy() > 0);
CREATE TABLE bills (number bigint, n integer, tenant integer GENERATED ALWAYS AS (n + cardinality('{1}'::spied[])) STORED);
INSERT INTO bills VALUES (7, 1);
\c
SELECT seg_gapless_create('bills'), seg_gapless_attach('bills', 'bills', 'number', '{tenant}');
SELECT seg_gapless_next('bills', '2');

-- Widening a column raises max_value without firing a user's trigger on increment_config.
CREATE TABLE narrow (id serial);
SELECT FROM seg_create('narrow');
SELECT FROM seg_attach('narrow');
GRANT TRIGGER ON increment_config TO outsider;
SET ROLE outsider;
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE WARNING 'the trigger runs as %', current_user; RETURN NULL; END$$;
CREATE TRIGGER watch AFTER UPDATE OF max_value ON increment_config FOR EACH ROW EXECUTE FUNCTION watch();
RESET ROLE;
ALTER TABLE narrow ALTER id TYPE bigint;
SELECT max_value, current_setting('session_replication_role') FROM increment_config WHERE table_name = 'narrow';
DROP TRIGGER watch ON increment_config;

-- The right to create sequences is not enough to change a note, or to raise a limit with one.
UPDATE increment_config SET max_value = 1000000 WHERE table_name = 'narrow';
GRANT SELECT, INSERT ON increment_config TO outsider;
SET ROLE outsider;
INSERT INTO segseq_internal.notes VALUES ('narrow', 'column', 'public.narrow.id', '{}');
INSERT INTO segseq_internal.notes VALUES ('narrow', 'limit', '', '{"to": 1000000, "from": 5000000}');
SELECT segseq_internal.lift_limits('narrow');
SELECT max_value FROM increment_config WHERE table_name = 'narrow';
