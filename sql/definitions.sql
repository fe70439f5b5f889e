-- Every function, view, trigger and comment. A fresh install and an update both run this. In an
-- update, each line that begins with CREATE FUNCTION, CREATE VIEW or CREATE TRIGGER gets OR REPLACE.
--
-- What users call is in the extension's schema, and the rest is in segseq_internal. The exceptions
-- begin with "segseq_": dumps name them, or other servers or the library look them up by name.

GRANT USAGE ON SCHEMA segseq_internal TO PUBLIC;
COMMENT ON SCHEMA segseq_internal IS 'segseq: the functions and views that only the extension uses';

-- include: common/[1-9]*.sql
-- include: sequence/[1-9]*.sql
-- include: layout/[1-9]*.sql
-- include: adopt/[1-9]*.sql
-- include: split/[1-9]*.sql
-- include: block/[1-9]*.sql
-- include: queue/[1-9]*.sql
-- include: check/[1-9]*.sql
-- include: citus/[1-9]*.sql

-- The public functions call these with the caller's rights, so default privileges must not hide them.
-- One that is SECURITY DEFINER has its own GRANT or REVOKE.
DO $$
BEGIN
    EXECUTE (SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', string_agg(oid::regprocedure::text, ', '))
             FROM pg_catalog.pg_proc WHERE pronamespace = 'segseq_internal'::regnamespace AND NOT prosecdef);
END
$$;
