-- seg_ddl: the configuration as statements.

CREATE FUNCTION seg_ddl() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM (
        SELECT 1, name, format('INSERT INTO %s.seg_layouts (name, epoch, tick, fields) VALUES (%L, %L, %L, %L);',
            segseq_internal.home(), name, to_char(epoch AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS+00'),
            (spec::jsonb ->> 'tick_ms') || ' ms', fields)
        FROM @extschema@.seg_layouts WHERE NOT built_in
        UNION ALL
        SELECT 2, table_name, 'SELECT ' || segseq_internal.call_sql('seg_create', quote_literal(table_name),
            'shards => ' || nullif(table_total, 0),
            'column_name => ' || quote_literal(nullif(column_name, 'id')),
            'start => ' || segseq_internal.mark_after_skip(c),
            'step => ' || nullif(offset_value, 10000),
            'max_value => ' || nullif(max_value, 9223372036854775806),
            'max_offset => ' || nullif(max_offset, 1000000),
            'cache => ' || nullif(cache, 1024),
            'routable => ' || nullif(routable, false),
            'usage_role => ' || quote_literal(usage_role),
            'node_total => ' || nullif(node_total, 1),
            'servers => ' || quote_literal(servers),
            'layout => ' || quote_literal(layout),
            'flag => ' || nullif(flag, 0),
            'if_not_exists => true') || ';'
        FROM segseq_internal.configs() c
        UNION ALL
        SELECT 3, table_name, segseq_internal.update_sql(table_name, 'failover_skip = ' || failover_skip)
        FROM segseq_internal.configs() WHERE failover_skip IS NOT NULL
    ) statements (stage, name, statement)
    ORDER BY stage, name COLLATE "C"
$$;
COMMENT ON FUNCTION seg_ddl IS 'returns the statements that create the layouts and sequences again, with each sequence starting at its mark';
