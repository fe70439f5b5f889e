-- seg_check: triggers that no longer do their job.

CREATE FUNCTION segseq_internal.check_triggers() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT 'error', 'trigger_disabled', NULL,
           format('Trigger %I on %s is disabled, so %s.', t.tgname, t.tgrelid::regclass,
               CASE WHEN always THEN 'a change to a row can make values repeat' ELSE 'a row that is in use can be removed' END),
           format('ALTER TABLE %s ENABLE %sTRIGGER %I;', t.tgrelid::regclass, CASE WHEN always THEN 'ALWAYS ' END, t.tgname)
    FROM pg_trigger t
    -- These must fire for replicated and restored rows too.
    CROSS JOIN LATERAL (SELECT t.tgname IN ('segseq_check_insert', 'segseq_check_change')) facts (always)
    WHERE t.tgrelid = (segseq_internal.home() || '.increment_config')::regclass AND starts_with(t.tgname, 'segseq_')
      AND t.tgenabled <> 'A' AND (always OR t.tgenabled <> 'O')

    UNION ALL
    SELECT 'warning', 'trigger_disabled', NULL, format('Event trigger %I of the extension is disabled.', evtname),
           format('ALTER EVENT TRIGGER %I ENABLE ALWAYS;', evtname)
    FROM pg_event_trigger WHERE starts_with(evtname, 'segseq_') AND evtenabled IN ('D', 'R')

    UNION ALL
    SELECT 'error', 'trigger_disabled', name,
           format('Trigger %I on %s, which assigns its IDs, is disabled.', trigger_name, relation),
           format('ALTER TABLE %s ENABLE TRIGGER %I;', relation, trigger_name)
    FROM segseq_internal.triggers WHERE enabled IN ('D', 'R')

    UNION ALL
    SELECT 'error', 'trigger_column_missing', t.name,
           format('Trigger %I on %s needs a column "%s" of whole numbers, so inserts fail.', t.trigger_name, t.relation, missing),
           -- A default follows its column through a rename.
           coalesce((
               SELECT segseq_internal.attach_sql(c, d.relation, d.column_name, d.shard, '{}')
               FROM segseq_internal.defaults d JOIN @extschema@.increment_config c ON c.table_name = d.name
               WHERE d.relation = t.relation AND d.name = t.name AND d.is_whole LIMIT 1),
               CASE WHEN t.shard_from IS NULL THEN format('DROP TRIGGER %I ON %s;', t.trigger_name, t.relation) END)
    FROM segseq_internal.triggers t, unnest(ARRAY[t.column_name, t.shard_from]) missing
    WHERE NOT t.is_inherited AND missing IS NOT NULL AND segseq_internal.column_limit(t.relation, missing) IS NULL
$$;
COMMENT ON FUNCTION segseq_internal.check_triggers IS 'segseq internal: finds triggers that are disabled or have lost their column';
