-- Citus's three event triggers, which only a database with Citus has.
--
-- They are made when the extension is created or updated there. If Citus comes later, seg_distribute
-- makes them. Either way they belong to the extension, so a dump leaves them out.

CREATE FUNCTION segseq_internal.citus_listen() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET citus.enable_ddl_propagation = off SET client_min_messages = warning AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT 'segseq_' || name AS trigger_name, * FROM (VALUES
            ('citus_obey', $e$ddl_command_end WHEN TAG IN ('CREATE FUNCTION')$e$, 'ALWAYS',
             'receives the orders of seg_distribute on a Citus worker'),
            ('citus_guard_copies', 'table_rewrite', '', 'keeps the copies of a Citus reference table equal'),
            ('citus_lead_rights', $e$ddl_command_end WHEN TAG IN ('GRANT', 'REVOKE')$e$, '',
             'has the Citus workers follow a GRANT or REVOKE on increment_config')
        ) triggers (name, event, firing, purpose)
        WHERE segseq_internal.citus_group() IS NOT NULL AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'segseq_' || name)
    LOOP
        EXECUTE format('CREATE EVENT TRIGGER %I ON %s EXECUTE FUNCTION segseq_internal.%I()', missing.trigger_name, missing.event, missing.name);
        EXECUTE format('ALTER EVENT TRIGGER %I ENABLE %s', missing.trigger_name, missing.firing);
        EXECUTE format('COMMENT ON EVENT TRIGGER %I IS %L', missing.trigger_name, 'segseq: ' || missing.purpose);
        -- In the extension's own script, it is a member already.
        IF NOT EXISTS (
            SELECT FROM pg_event_trigger e JOIN pg_depend d ON d.classid = e.tableoid AND d.objid = e.oid AND d.deptype = 'e'
            WHERE e.evtname = missing.trigger_name)
        THEN
            EXECUTE format('ALTER EXTENSION segseq ADD EVENT TRIGGER %I', missing.trigger_name);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_listen IS 'segseq internal: creates the event triggers that Citus needs, if this database has Citus';

SELECT segseq_internal.citus_listen();
