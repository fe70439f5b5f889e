-- The event triggers that every database with the extension has. They run for everybody's DDL, so
-- each first finds out, as cheaply as it can, whether the statement concerns the extension. Until then
-- it calls nothing of ours: DDL must work although the library is gone, or a schema was renamed.
--
-- A STABLE trigger function reads the catalogs with its statement's snapshot, so it sees them as
-- they were before the statement. A VOLATILE function that it calls sees them as they are now.

CREATE VIEW segseq_internal.unsafe_storage AS
WITH ours AS (
    SELECT c.oid, false AS is_config, true AS is_store
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname IN ('seg_gapless', 'seg_queue')
    UNION ALL
    SELECT c.oid, c.relname = 'increment_config', false
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_depend d ON (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e')
    JOIN pg_catalog.pg_extension e ON (e.oid, e.extname) = (d.refobjid, 'segseq')
)
SELECT ours.oid::regclass AS relation, fault.code, fault.consequence, fault.action,
       -- pg_restore --clean drops a counter's or queue's key before the table. Without its key, none can be used.
       NOT (fault.code = 'replica_identity' AND is_store AND key.indexrelid IS NULL) AS is_refused
FROM ours JOIN pg_catalog.pg_class c USING (oid)
-- A subscriber may hold a sequence's row under another id, so it must find the row by its name, in column 2.
LEFT JOIN LATERAL (
    SELECT i.indexrelid, CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END AS is_identity
    FROM pg_catalog.pg_index i
    WHERE i.indrelid = c.oid AND i.indisunique
      AND CASE WHEN is_config THEN i.indkey::text = '2' ELSE i.indisprimary OR i.indisreplident END
    ORDER BY is_identity DESC LIMIT 1
) key ON true
CROSS JOIN LATERAL (VALUES
    ('unlogged', c.relkind IN ('r', 'S') AND c.relpersistence = 'u',
     'a crash would reset it, and replicas would not receive it', 'SET LOGGED'),
    ('replica_identity', c.relkind = 'r' AND c.relreplident <> 'f' AND key.is_identity IS NOT TRUE,
     'logical replication could not find its rows by their key',
     'REPLICA IDENTITY ' || coalesce('USING INDEX ' || (SELECT quote_ident(relname) FROM pg_catalog.pg_class WHERE oid = key.indexrelid), 'FULL'))
) fault (code, is_present, consequence, action)
WHERE fault.is_present;
GRANT SELECT ON segseq_internal.unsafe_storage TO PUBLIC;
COMMENT ON VIEW segseq_internal.unsafe_storage IS
    'segseq internal: the tables and sequences of the extension, its counters and its queues that are not durable or cannot be replicated';

-- A fault that was there before is left to seg_check, so that a dump which has one still restores.
CREATE FUNCTION segseq_internal.guard_table(altered regclass, faults_before text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    fault   record;
    stopped record;
BEGIN
    SELECT * INTO fault FROM segseq_internal.unsafe_storage s WHERE s.relation = altered AND s.is_refused AND s.code <> ALL (faults_before);
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot %s %s',
                CASE fault.code WHEN 'unlogged' THEN 'turn off logging for' ELSE 'take the replica identity from' END, altered),
            DETAIL = format('Values could be handed out twice, because %s.', fault.consequence),
            HINT = CASE fault.code WHEN 'unlogged' THEN 'To commit faster at the risk of the latest transactions, set synchronous_commit to off.'
                                   ELSE 'Keep its key, or use REPLICA IDENTITY FULL.' END;
    END IF;

    -- ENABLE TRIGGER ALL, as after a restore with --disable-triggers, turns ALWAYS and REPLICA into
    -- ORIGIN. Such a restore must also merge its rows, so the triggers that do that stay on throughout.
    -- A trigger that somebody has replaced with their own must not come to run in a refill.
    FOR stopped IN
        SELECT t.tgname, wanted.firing
        FROM pg_trigger t
        JOIN (VALUES ('segseq_check_insert', 'ALWAYS', '{O, D}'::"char"[]), ('segseq_define', 'ALWAYS', '{O, D}'),
                     ('segseq_check_change', 'ALWAYS', '{O}'), ('segseq_changed', 'ALWAYS', '{O}'), ('segseq', 'REPLICA', '{O}')
        ) wanted (tgname, firing, wrong) ON t.tgname = wanted.tgname AND t.tgenabled = ANY (wanted.wrong)
        WHERE t.tgrelid = altered AND t.tgqual IS NULL
          AND t.tgtype & 1 = 1  -- FOR EACH ROW: a queue's trigger "segseq", and not a counter's
          AND EXISTS (
              SELECT FROM pg_depend d JOIN pg_extension e ON d.refclassid = e.tableoid AND d.refobjid = e.oid
              WHERE d.classid = 'pg_proc'::regclass AND d.objid = t.tgfoid AND d.deptype = 'e' AND e.extname = 'segseq')
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE %s TRIGGER %I', altered, stopped.firing, stopped.tgname);
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_table IS
    'segseq internal: refuses what an ALTER has just made unsafe in one of our tables, and keeps its triggers firing for replicated rows';

-- An ALTER TABLE can take as little as 20 microseconds, beside which a SET clause or a catalog scan
-- would show. So this names the schema of every object and operator, and looks at the name first.
CREATE FUNCTION segseq_internal.guard_tables() RETURNS event_trigger LANGUAGE plpgsql STABLE AS $$
DECLARE
    altered pg_catalog.oid;
BEGIN
    PERFORM FROM pg_catalog.pg_event_trigger_ddl_commands()
    WHERE object_identity OPERATOR(pg_catalog.~~) ANY ('{%seg%, %increment_config%}');
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOR altered IN
        SELECT c.objid FROM pg_catalog.pg_event_trigger_ddl_commands() c
        WHERE NOT c.in_extension AND (c.schema_name OPERATOR(pg_catalog.=) ANY ('{seg_gapless, seg_queue}') OR (
            SELECT true FROM pg_catalog.pg_depend d, pg_catalog.pg_extension e
            WHERE (d.classid, d.objid, d.deptype, d.refobjid, e.extname) OPERATOR(pg_catalog.=) (c.classid, c.objid, 'e', e.oid, 'segseq')))
    LOOP
        PERFORM segseq_internal.guard_table(altered,
            ARRAY(SELECT s.code FROM segseq_internal.unsafe_storage s WHERE s.relation OPERATOR(pg_catalog.=) altered));
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_tables IS 'segseq internal: passes each of our tables that a statement has altered to guard_table';

CREATE EVENT TRIGGER segseq_guard_tables ON ddl_command_end WHEN TAG IN ('ALTER TABLE', 'ALTER SEQUENCE')
EXECUTE FUNCTION segseq_internal.guard_tables();
ALTER EVENT TRIGGER segseq_guard_tables ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_guard_tables IS 'segseq: keeps the tables of sequences, counters and queues durable and fit for replication';

-- A schema that has lost its name already may be renamed, so that it can get it back.
CREATE FUNCTION segseq_internal.guard_schemas() RETURNS event_trigger
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    renamed text;
BEGIN
    SELECT n.nspname INTO renamed
    FROM pg_event_trigger_ddl_commands() c JOIN pg_namespace n ON (n.tableoid, n.oid) = (c.classid, c.objid)
    WHERE quote_ident(n.nspname) <> c.object_identity AND NOT c.in_extension
      AND (n.nspname IN ('segseq_internal', 'seg_gapless', 'seg_queue')
           OR n.nspname = (parse_ident('@extschema@'))[1] AND n.oid = (SELECT extnamespace FROM pg_extension WHERE extname = 'segseq'));
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot rename schema "%s"', renamed),
            DETAIL = 'The functions of extension segseq refer to it by its name.',
            HINT = 'Create a schema with the new name, and move your own objects there with ALTER ... SET SCHEMA.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_schemas IS 'segseq internal: refuses to rename a schema of the extension';

CREATE EVENT TRIGGER segseq_guard_schemas ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
EXECUTE FUNCTION segseq_internal.guard_schemas();
ALTER EVENT TRIGGER segseq_guard_schemas ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_guard_schemas IS 'segseq: keeps the names of the extension''s schemas';

-- An explicit ID moves the sequence with the rights of whoever may insert it. So the right to move
-- a sequence is asked of whoever creates the trigger.
CREATE FUNCTION segseq_internal.guard_assign_id() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config regclass;
BEGIN
    -- In steps, so that CREATE SCHEMA, after which PostgreSQL plans every query anew, has little to plan.
    IF tg_tag = 'CREATE SCHEMA' THEN
        PERFORM FROM pg_event_trigger_ddl_commands() c WHERE c.object_type = 'trigger';
    ELSE
        PERFORM FROM pg_event_trigger_ddl_commands() c
        WHERE (SELECT t.tgfoid FROM pg_trigger t WHERE t.oid = c.objid)::regproc::text LIKE '%segseq_assign_id%';
    END IF;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT c.oid INTO config
    FROM pg_event_trigger_ddl_commands() command
    JOIN pg_trigger t ON t.tableoid = command.classid AND t.oid = command.objid
    JOIN pg_proc p ON p.oid = t.tgfoid AND p.proname = 'segseq_assign_id'
    JOIN pg_extension e ON e.extnamespace = p.pronamespace AND e.extname = 'segseq'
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

-- CREATE SCHEMA may contain a CREATE TRIGGER, which then fires no event of its own.
CREATE EVENT TRIGGER segseq_guard_assign_id ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER', 'CREATE SCHEMA')
EXECUTE FUNCTION segseq_internal.guard_assign_id();
ALTER EVENT TRIGGER segseq_guard_assign_id ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_guard_assign_id IS 'segseq: lets only those who may move a sequence create its row trigger';
