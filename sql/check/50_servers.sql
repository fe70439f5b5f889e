-- The findings of seg_check about stripes, ticket servers and Citus.

CREATE FUNCTION segseq_internal.check_node_id()
RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'error', CASE WHEN node IS NULL THEN 'node_id_unset' ELSE 'node_id_out_of_range' END, table_name::text,
           format('It has %s stripes, but segseq.node_id is %s, so this database cannot draw.',
                  node_total, coalesce(node::text, 'not set')),
           segseq_internal.comment_sql(format(
               'With a number from 1 to %s that no other node has: ALTER DATABASE %I SET segseq.node_id = ...',
               node_total, current_database()))
    FROM @extschema@.increment_config, segseq_internal.node_id() node
    WHERE flag = 0 AND node_total > 1 AND servers IS NULL AND layout IS NULL AND citus_groups IS NULL
      AND (node BETWEEN 1 AND node_total) IS NOT TRUE
$$;
COMMENT ON FUNCTION segseq_internal.check_node_id IS 'segseq internal: finds striped sequences that have no stripe here';

CREATE FUNCTION segseq_internal.check_ticket_servers()
RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH probes AS MATERIALIZED (
        SELECT c.table_total AS shards, c.max_value AS local_max,
               c.start_value AS local_mark, c.first_value IS NOT NULL AS is_drawn, p.*,
               bool_and(p.error IS NOT NULL) OVER sequence AS are_all_down,
               bool_and(p.error IS NULL) OVER sequence AS are_all_up,
               max(p.mark) OVER sequence AS highest_mark
        FROM segseq_internal.probe_servers() p JOIN @extschema@.increment_config c ON c.table_name = p.name
        WINDOW sequence AS (PARTITION BY c.table_name)
    )
    SELECT CASE WHEN are_all_down THEN 'error' ELSE 'warning' END, 'server_down', name,
           format('Server "%s" grants no ranges: %s', server, error),
           segseq_internal.comment_sql(format('Repair or start server %I. It is used again by itself.', server))
    FROM probes WHERE error IS NOT NULL AND coalesce(error_code, '') NOT IN ('42P19', '42804')
    UNION ALL
    SELECT 'error', 'server_cycle', name, format('Server "%s" leads into a cycle of servers.', server),
           '-- Have the chain of servers end at a row without servers.'
    FROM probes WHERE error_code = '42P19'
    UNION ALL
    SELECT 'error', 'server_stripes_overlap', a.name,
           format('Servers "%s" and "%s" can grant the same values: they are node %s of %s and node %s of %s.',
                  a.server, b.server, a.node, a.nodes, b.node, b.nodes),
           '-- Give each server its own segseq.node_id, and all the same node_total with seg_restripe.'
    FROM probes a JOIN probes b ON a.name = b.name AND a.server < b.server
    WHERE a.nodes <> b.nodes OR a.node = b.node
    UNION ALL
    SELECT CASE WHEN error IS NULL THEN 'warning' ELSE 'error' END, 'server_shards_differ', name,
           CASE WHEN error IS NULL THEN format('It has %s shards here, but %s on server "%s".', shards, table_total, server)
                ELSE format('Server "%s" grants no ranges: %s.', server, error) END,
           '-- Give the sequence the same table_total and routable in every database.'
    FROM probes WHERE error_code = '42804' OR table_total <> shards
    UNION ALL
    SELECT 'warning', 'server_max_value_lower', name,
           format('Its max_value is %s here, but server "%s" stops at %s.', local_max, server, max_value),
           format('UPDATE %s.increment_config SET max_value = %s WHERE table_name = %L;',
                  segseq_internal.home(), max_value, name)
    FROM probes WHERE max_value < local_max
    UNION ALL
    SELECT 'warning', 'server_behind', name,
           format('The mark is %s here, but only %s on server "%s", which may give other databases values that are used here.',
                  local_mark, mark, server),
           segseq_internal.comment_sql(format('On server %I: SELECT seg_setval(%L, %s)', server, name, local_mark - 1))
    FROM probes WHERE is_drawn AND are_all_up AND highest_mark < local_mark
$$;
COMMENT ON FUNCTION segseq_internal.check_ticket_servers IS 'segseq internal: asks the servers of each sequence, and compares their settings';

CREATE FUNCTION segseq_internal.check_servers()
RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM segseq_internal.check_node_id()
    UNION ALL SELECT * FROM segseq_internal.check_ticket_servers()
    UNION ALL SELECT * FROM segseq_internal.check_citus()
$$;
COMMENT ON FUNCTION segseq_internal.check_servers IS 'segseq internal: the findings of seg_check about stripes, servers and Citus';
