-- The row trigger behind seg_attach's auto_increment and shard_from.

CREATE FUNCTION segseq_assign_id() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_assign_id IS
    'segseq internal: gives a row its ID; its arguments are the sequence, the column, the shard, shard_from and auto_increment';

CREATE FUNCTION seg_last_insert_id() RETURNS bigint LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_last_insert_id IS
    'the first auto_increment value of the latest statement on this connection that generated one; 0 if none has';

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
