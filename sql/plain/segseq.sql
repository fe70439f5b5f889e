-- segseq @version@ in plain SQL: a block of IDs for each database, on servers that cannot load the extension.
--
-- Run it as the owner of the database, in one transaction:
--
--     psql --single-transaction --set ON_ERROR_STOP=1 --file segseq.sql
--
-- It creates the schema "segseq" and touches nothing outside it. Every function runs with the rights
-- of its caller. Running the file again replaces the functions, and changes neither data nor grants.
--
-- You call seg_lend and seg_check, and read seg_blocks. In the central database you call seg_create,
-- seg_reserve and seg_drop. The other functions serve these.

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'segseq') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database has the extension segseq',
            HINT = 'The extension has all that this file has. Use its seg_lend.';
    ELSIF pg_catalog.to_regnamespace('segseq') IS NULL THEN
        CREATE SCHEMA segseq;
    END IF;
    PERFORM pg_catalog.set_config('segseq_install.is_first', (pg_catalog.to_regclass('segseq.increment_config') IS NULL)::text, false);
END
$$;
COMMENT ON SCHEMA segseq IS 'segseq @version@ in plain SQL: a block of IDs for each database';

-- include: plain/[1-4]*.sql
-- function: list call_sql comment_sql require_read_committed lock_relations column_limit

-- include: block/[1-8]*.sql
-- include: plain/[5-9]*.sql
