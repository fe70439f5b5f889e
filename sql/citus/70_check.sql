-- seg_check: the workers of a Citus coordinator.

CREATE FUNCTION segseq_internal.check_citus()
RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home       constant text := segseq_internal.home();
    distribute constant text := 'SELECT %s.seg_distribute(%L);';
    own_state  constant text[] := '{id,start_value,first_value,gmt_modified,configured_at,version,system_identifier,timeline}';
BEGIN
    IF segseq_internal.citus_group() IS DISTINCT FROM 0 THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH workers AS MATERIALIZED (
        SELECT w.groupid, w.worker, w.error, coalesce(w.answer::jsonb, '{}') AS rows
        FROM segseq_internal.citus_ask(format(
            'SELECT pg_catalog.jsonb_object_agg(table_name, c) FROM %s.increment_config c', home)) w
    )
    SELECT 'error', 'citus_not_distributed', c.table_name::text,
           format('Citus table %s draws from it, but the workers cannot.', min(t.relation::text)),
           format(distribute, home, c.table_name)
    FROM @extschema@.increment_config c
    JOIN @extschema@.seg_columns t ON t.name = c.table_name
    JOIN pg_dist_partition p ON p.logicalrelid = t.relation
    WHERE c.flag = 0 AND c.citus_groups IS NULL
    GROUP BY c.table_name
    UNION ALL
    SELECT 'warning', 'citus_node_down', NULL, format('Worker %s could not be checked: %s', w.worker, w.error),
           '-- Repair or start the worker, and check again.'
    FROM workers w
    WHERE w.error IS NOT NULL AND EXISTS (SELECT FROM @extschema@.increment_config WHERE citus_groups IS NOT NULL)
    UNION ALL
    SELECT 'error', 'citus_node_differs', c.table_name::text,
           CASE WHEN w.rows ? c.table_name
                THEN format('Worker %s differs from the coordinator in %s.', w.worker, d.columns)
                ELSE format('Worker %s does not have it.', w.worker) END,
           format(distribute, home, c.table_name)
    FROM @extschema@.increment_config c, workers w,
         LATERAL (SELECT string_agg(key, ', ' ORDER BY key) FROM jsonb_each(to_jsonb(c) - own_state)
                  WHERE value <> coalesce(w.rows -> c.table_name -> key, 'null')) d (columns)
    WHERE w.error IS NULL AND d.columns IS NOT NULL AND (c.citus_groups IS NOT NULL OR w.rows ? c.table_name);
END
$$;
COMMENT ON FUNCTION segseq_internal.check_citus IS 'segseq internal: compares the workers of a Citus coordinator with it';
