-- seg_check: triggers that no longer do their job, and what the event triggers would have refused.

CREATE FUNCTION segseq_internal.check_triggers() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT 'error', 'trigger_disabled', NULL,
           format('Trigger %I on %s is disabled, so %s.', t.tgname, t.tgrelid::regclass,
               CASE WHEN always THEN 'a change to a row can make values repeat' ELSE 'a row that is in use can be removed' END),
           format('ALTER TABLE %s ENABLE %sTRIGGER %I;', t.tgrelid::regclass, CASE WHEN always THEN 'ALWAYS ' END, t.tgname)
    FROM pg_trigger t
    -- These must fire for replicated and restored rows too.
    CROSS JOIN LATERAL (SELECT t.tgname IN ('segseq_check_insert', 'segseq_check_change', 'segseq_define', 'segseq_changed')) facts (always)
    WHERE t.tgrelid IN ((segseq_internal.home() || '.increment_config')::regclass, (segseq_internal.home() || '.seg_layouts')::regclass)
      AND starts_with(t.tgname, 'segseq_') AND t.tgenabled <> 'A' AND (always OR t.tgenabled <> 'O')

    UNION ALL
    SELECT 'error', 'trigger_disabled', NULL,
           format('Trigger segseq on %s is disabled, so %s.', t.tgrelid::regclass,
               CASE WHEN is_queue THEN 'a subscriber can repeat the numbers of its entries' ELSE 'its numbers can be removed, and come again' END),
           format('ALTER TABLE %s ENABLE %sTRIGGER segseq;', t.tgrelid::regclass, CASE WHEN is_queue THEN 'REPLICA ' END)
    FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    CROSS JOIN LATERAL (SELECT t.tgtype & 1 = 1) facts (is_queue)
    WHERE t.tgname = 'segseq' AND n.nspname IN ('seg_gapless', 'seg_queue')
      AND t.tgenabled NOT IN ('A', CASE WHEN is_queue THEN 'R' ELSE 'O' END::"char")

    UNION ALL
    SELECT 'error', code, NULL,
           format('%s %s, so %s.', relation, CASE code WHEN 'unlogged' THEN 'is unlogged' ELSE 'lacks its replica identity' END, consequence),
           format('ALTER TABLE %s %s;', relation, action)
    FROM segseq_internal.unsafe_storage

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

    UNION ALL
    -- CREATE TABLE ... (LIKE ...) and INHERITS copy a default, but no trigger.
    SELECT 'notice', 'auto_increment_missing', c.name,
           format('Other tables draw from the sequence with auto_increment, but %s does not: it stores an ID of 0, '
               'and an explicit ID does not move the sequence.', c.relation),
           format('SELECT * FROM %s;', segseq_internal.call_sql('seg_attach', quote_literal(c.name), quote_literal(c.relation),
               'shard => ' || c.shard, 'column_name => ' || quote_literal(c.column_name), 'shard_from => ' || quote_literal(c.shard_from),
               'auto_increment => true'))
    FROM @extschema@.seg_columns c JOIN pg_class r ON r.oid = c.relation
    WHERE NOT c.auto_increment AND c.source <> 'expression' AND r.relkind = 'r' AND r.relpersistence <> 't'
      AND c.name IN (SELECT name FROM segseq_internal.triggers WHERE auto_increment)
      AND NOT EXISTS (SELECT FROM segseq_internal.triggers t WHERE t.auto_increment AND (t.name, t.relation) = (c.name, c.relation))
      -- Without any such trigger, the columns need not be read.
      AND EXISTS (SELECT FROM segseq_internal.triggers WHERE auto_increment)
$$;
COMMENT ON FUNCTION segseq_internal.check_triggers IS 'segseq internal: finds triggers that are disabled or have lost their column, and unsafe tables';
