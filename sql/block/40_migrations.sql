-- Giving the block to the sequences of later migrations. The event triggers are made by the first
-- seg_lend, so a database that lends nothing pays nothing. A dump restores them last, after its sequences.

CREATE FUNCTION segseq_internal.lend_to_new_sequences() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    created record;
BEGIN
    -- ADD COLUMN numbers the existing rows before its command ends. When it rewrites the table, the
    -- list of commands already has the new sequence.
    FOR created IN
        SELECT c.relnamespace AS schema, array_agg(c.oid::regclass) AS sequences
        FROM pg_event_trigger_ddl_commands() command JOIN pg_class c ON c.oid = command.objid
        WHERE command.command_tag = 'CREATE SEQUENCE' GROUP BY 1
    LOOP
        PERFORM segseq_internal.lend(created.schema, loan, created.sequences,
            CASE TG_EVENT WHEN 'table_rewrite' THEN 'rewrite' ELSE 'migration' END, false)
        FROM segseq_internal.loan_of(created.schema) loan WHERE loan IS NOT NULL;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.lend_to_new_sequences IS 'segseq internal: gives a new sequence of a lent schema its block';

CREATE FUNCTION segseq_internal.watch_migrations() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT * FROM (VALUES
            ('segseq_lend_after_ddl', $tags$ddl_command_end
                WHEN TAG IN ('CREATE SEQUENCE', 'CREATE TABLE', 'ALTER TABLE', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE')$tags$),
            ('segseq_lend_before_rewrite', 'table_rewrite')) wanted (name, event)
        WHERE name NOT IN (SELECT evtname FROM pg_event_trigger)
    LOOP
        EXECUTE format('CREATE EVENT TRIGGER %I ON %s EXECUTE FUNCTION segseq_internal.lend_to_new_sequences()', missing.name, missing.event);
        EXECUTE format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', missing.name);
        EXECUTE format('COMMENT ON EVENT TRIGGER %I IS %L', missing.name, 'segseq: gives a new sequence of a lent schema its block');
        PERFORM segseq_internal.open_to_migrations();
    END LOOP;
    RETURN NOT EXISTS (SELECT FROM pg_event_trigger WHERE starts_with(evtname, 'segseq_lend_') AND evtenabled IN ('D', 'R'));
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION segseq_internal.watch_migrations IS 'segseq internal: creates the event triggers if the caller may, and says whether they fire';
