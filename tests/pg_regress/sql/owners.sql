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
