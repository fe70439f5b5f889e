-- The event triggers that every database with the extension has.

-- ENABLE TRIGGER ALL turns ALWAYS into ORIGIN, after which replicated rows would go unchecked.
-- And a restore with --disable-triggers must still merge its rows, so inserts stay checked.
-- A trigger that somebody has replaced with their own must not come to run as the worker.
CREATE FUNCTION segseq_internal.keep_triggers_firing() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stopped record;
BEGIN
    FOR stopped IN
        SELECT t.tgrelid::regclass AS relation, t.tgname
        FROM pg_trigger t
        WHERE t.tgrelid IN (to_regclass('@extschema@.increment_config'), to_regclass('@extschema@.seg_layouts'))
          AND t.tgname IN ('segseq_check_insert', 'segseq_check_change', 'segseq_define')
          AND (t.tgenabled = 'O' OR t.tgenabled = 'D' AND t.tgname <> 'segseq_check_change')
          AND t.tgqual IS NULL
          AND EXISTS (
              SELECT FROM pg_depend d JOIN pg_extension e ON d.refclassid = e.tableoid AND d.refobjid = e.oid
              WHERE d.classid = 'pg_proc'::regclass AND d.objid = t.tgfoid AND d.deptype = 'e' AND e.extname = 'segseq')
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', stopped.relation, stopped.tgname);
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.keep_triggers_firing IS 'segseq internal: has the checking triggers go on firing for replicated and restored rows';

CREATE EVENT TRIGGER segseq_keep_triggers_firing ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
EXECUTE FUNCTION segseq_internal.keep_triggers_firing();
ALTER EVENT TRIGGER segseq_keep_triggers_firing ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_keep_triggers_firing IS 'segseq: has the checking triggers go on firing for replicated and restored rows';

-- ENABLE TRIGGER ALL, as after a restore with --disable-triggers, turns REPLICA into ORIGIN.
CREATE FUNCTION segseq_internal.queue_keep_trigger()
RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT t.tgrelid
        FROM pg_event_trigger_ddl_commands() altered
        JOIN pg_trigger t ON t.tgrelid = altered.objid AND t.tgname = 'segseq' AND t.tgenabled = 'O'
        WHERE altered.schema_name = 'seg_queue' AND t.tgtype & 1 = 1  -- FOR EACH ROW, unlike a counter's
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER segseq', relation);
    END LOOP;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_keep_trigger IS 'segseq: has a queue''s trigger go on firing for replicated entries alone';

CREATE EVENT TRIGGER segseq_queue_keep_trigger ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
EXECUTE FUNCTION segseq_internal.queue_keep_trigger();
ALTER EVENT TRIGGER segseq_queue_keep_trigger ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_queue_keep_trigger IS 'segseq: has a queue''s trigger go on firing for replicated entries alone';

-- An explicit ID moves the sequence with the rights of whoever may insert it. So the right to move
-- a sequence is asked of whoever creates the trigger. This runs for every user, and reads only catalogs.
CREATE FUNCTION segseq_internal.guard_assign_id() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config regclass;
BEGIN
    SELECT c.oid INTO config
    FROM pg_event_trigger_ddl_commands() command
    JOIN pg_trigger t ON t.tableoid = command.classid AND t.oid = command.objid
    JOIN pg_proc p ON p.oid = t.tgfoid AND p.proname = 'segseq_assign_id'
    JOIN pg_class c ON c.relnamespace = p.pronamespace AND c.relname = 'increment_config';
    IF NOT has_table_privilege(config, 'UPDATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for table increment_config',
            DETAIL = 'This trigger can move a sequence.',
            HINT = format('GRANT UPDATE ON %s TO %I;', config, current_user);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_assign_id IS 'segseq internal: lets only those who may move a sequence create its row trigger';

CREATE EVENT TRIGGER segseq_guard_assign_id ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER')
EXECUTE FUNCTION segseq_internal.guard_assign_id();
COMMENT ON EVENT TRIGGER segseq_guard_assign_id IS 'segseq internal: lets only those who may move a sequence create its row trigger';
