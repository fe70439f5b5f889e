-- seg_check: tables that draw wrongly, or not at all.

-- The fix keeps the options of the triggers that the table, or else its family, has now, also for another sequence.
CREATE FUNCTION segseq_internal.attach_sql(config increment_config, relation regclass, column_name text, shard bigint, family regclass[])
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT * FROM %s;', segseq_internal.call_sql('seg_attach',
        quote_literal(config.table_name), quote_literal($2),
        CASE WHEN t.shard_from IS NULL THEN $4::text END,
        'auto_increment => ' || nullif(t.auto_increment, false),
        'shard_from => ' || quote_literal(t.shard_from),
        'column_name => ' || quote_literal(nullif($3, config.column_name))))
    FROM (SELECT) one
    LEFT JOIN LATERAL (
        SELECT t.auto_increment, CASE WHEN segseq_internal.carries_shard(config) THEN t.shard_from END AS shard_from
        FROM unnest($2 || family) WITH ORDINALITY m (relation, place)
        JOIN segseq_internal.triggers t ON t.relation = m.relation AND (t.name = config.table_name OR t.column_name = $3)
        ORDER BY t.name <> config.table_name, m.place LIMIT 1
    ) t ON true
$$;
COMMENT ON FUNCTION segseq_internal.attach_sql IS 'segseq internal: the statement that attaches one table like the rest of its family';

CREATE FUNCTION segseq_internal.check_columns() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH drawing AS MATERIALIZED (
        SELECT * FROM @extschema@.seg_columns WHERE name IS NOT NULL
    ), sequences AS MATERIALIZED (
        SELECT c AS config, c.table_name::text AS name, segseq_internal.schemas_of(d.relations) AS schemas, d.relations[1:1] AS sample
        FROM @extschema@.increment_config c
        LEFT JOIN (SELECT name, array_agg(relation ORDER BY relation) AS relations FROM drawing GROUP BY name) d ON d.name = c.table_name
    ), members AS MATERIALIZED (
        SELECT s.*, f.*, d.name AS draws_from, bool_or(d.name = s.name) OVER family AS is_adopted,
               min(f.relation::oid) FILTER (WHERE d.name = s.name) OVER family AS sibling,
               count(f.relation) OVER family AS present
        FROM sequences s
        CROSS JOIN LATERAL segseq_internal.family(s.config, s.schemas) f
        LEFT JOIN drawing d ON d.relation = f.relation AND d.column_name = (s.config).column_name
        WHERE (s.config).flag = 0 AND (f.shard_no IS NULL OR f.shard_no < (s.config).table_total)
        WINDOW family AS (PARTITION BY s.name)
    ), strays AS MATERIALIZED (
        -- A table may fit the names of two sequences.
        SELECT * FROM members m
        WHERE relation IS NOT NULL AND NOT EXISTS (SELECT FROM members o WHERE o.relation = m.relation AND o.draws_from = o.name)
          AND NOT EXISTS (SELECT FROM drawing d WHERE d.relation = m.relation AND d.name = m.name AND d.source <> 'expression')
          AND (is_adopted OR segseq_internal.column_limit(relation, (config).column_name) IS NOT NULL)
          -- Such tables rightly draw in the insert.
          AND NOT EXISTS (
              SELECT FROM pg_partition_ancestors(relation) a WHERE segseq_internal.is_modulo_key(a.relid, (config).column_name))
    ), rescues AS MATERIALIZED (
        SELECT name, min(relation::oid) AS first_stray, segseq_internal.attach_together_sql(
            (array_agg(config))[1], array_agg(relation ORDER BY relation), array_agg(shard_no ORDER BY relation),
            array_agg(draws_from), min(sibling)) AS fix
        FROM strays GROUP BY name
    )
    SELECT 'warning', 'shard_missing', name,
           format('These shards have no table: %s.', segseq_internal.list(array_agg(quote_ident(table_name) ORDER BY shard_no))),
           format('SELECT * FROM %s;', segseq_internal.call_sql('seg_create_shards', quote_literal(name), quote_literal(sibling::regclass)))
    FROM members m
    -- A database that shares its sequence with others may hold any of the shards.
    WHERE relation IS NULL AND is_adopted AND (config).servers IS NULL AND (config).node_total = 1
      -- A central database's row does not show that others draw from it, but it seldom has most of the shards.
      AND present * 2 > (config).table_total
      AND NOT EXISTS (SELECT FROM drawing d WHERE d.name = m.name AND (d.shard = m.shard_no OR d.holds @> m.shard_no))
    GROUP BY name, sibling

    UNION ALL
    SELECT CASE WHEN is_adopted OR segseq_internal.noted(name, 'column', segseq_internal.place(relation, (config).column_name)) IS NOT NULL THEN 'error'
                WHEN draws_from IS NOT NULL THEN 'warning' ELSE 'notice' END,
           CASE WHEN draws_from IS NULL THEN 'not_attached' ELSE 'wrong_sequence' END, name,
           format('%s is named after the sequence, but its column "%s" %s.', relation, (config).column_name,
               coalesce('draws from "' || draws_from || '"', 'does not draw from it')),
           -- A long fix is printed once, or the findings would grow with the square of the family.
           CASE WHEN octet_length(fix) < 2000 OR relation = first_stray THEN fix
                ELSE segseq_internal.comment_sql(format('The fix for %s attaches this table too.', first_stray::regclass)) END
    FROM strays JOIN rescues USING (name)

    UNION ALL
    SELECT 'error', 'unknown_sequence', d.name,
           format('There is no such sequence, so inserts into %s fail. If it was not a plain one, use seg_ddl() of the original database.',
               segseq_internal.list(array_agg(DISTINCT d.relation)::text[])),
           -- A plain sequence would ignore shard_from, and nothing tells how many shards there were.
           -- It is one statement, so that nobody can draw before the sequence has moved.
           CASE WHEN count(d.shard_from) = 0 THEN format('SELECT %s FROM %s;',
               segseq_internal.call_sql('seg_sync', quote_literal(d.name)),
               segseq_internal.call_sql('seg_create', quote_literal(d.name), 'shards => ' || nullif(max(d.shard), 0) + 1,
                   'column_name => ' || quote_literal(min(d.column_name)))) END
    FROM drawing d
    WHERE NOT EXISTS (SELECT FROM sequences s WHERE s.name = d.name)
      AND NOT EXISTS (SELECT FROM strays s WHERE s.relation = d.relation AND s.draws_from = d.name)
    GROUP BY d.name

    UNION ALL
    SELECT 'error', 'sequence_void', name,
           format('The sequence is void, so inserts into %s fail.', sample[1]),
           segseq_internal.comment_sql(E'Only if no other database has taken the sequence over:\n' || segseq_internal.update_sql(name, 'flag = 0'))
    FROM sequences WHERE (config).flag <> 0 AND sample IS NOT NULL

    UNION ALL
    SELECT CASE WHEN carried OR NOT in_range THEN 'error' ELSE 'warning' END, 'wrong_shard', d.name,
           format('%s.%I draws for %s, but %s.', d.relation, d.column_name, coalesce('shard ' || d.shard, 'no shard'), CASE
               WHEN m.shard_no IS NOT NULL THEN 'the table is shard ' || m.shard_no
               WHEN d.shard IS NULL THEN 'the IDs must carry one'
               ELSE format('the sequence has %s shards', (s.config).table_total) END),
           -- Nothing tells which shard a table with another name should carry.
           CASE WHEN d.source <> 'expression' AND (m.shard_no IS NOT NULL OR NOT carried)
               THEN segseq_internal.attach_sql(s.config, d.relation, d.column_name, m.shard_no, '{}') END
    FROM drawing d
    JOIN sequences s USING (name)
    LEFT JOIN members m ON m.name = d.name AND m.relation = d.relation AND d.column_name = (s.config).column_name
    CROSS JOIN LATERAL (
        SELECT segseq_internal.carries_shard(s.config), coalesce(d.shard BETWEEN 0 AND greatest((s.config).table_total - 1, 0), true)
    ) facts (carried, in_range)
    WHERE (s.config).flag = 0 AND d.shard_from IS NULL
      AND (NOT in_range OR d.shard <> m.shard_no OR d.shard IS NULL AND d.source <> 'expression' AND carried)

    UNION ALL
    SELECT DISTINCT 'warning', 'parent_not_attached', d.name,
           format('Partitions of %s draw by a default, which is ignored for the rows that are inserted through it.', i.inhparent::regclass),
           segseq_internal.attach_sql(s.config, i.inhparent, d.column_name, NULL, '{}')
    FROM drawing d
    JOIN sequences s USING (name)
    JOIN pg_inherits i ON i.inhrelid = d.relation
    JOIN pg_partitioned_table p ON p.partrelid = i.inhparent
    WHERE NOT EXISTS (SELECT FROM drawing o WHERE o.relation = i.inhparent AND o.column_name = d.column_name AND o.name = d.name)
      AND NOT EXISTS (SELECT FROM segseq_internal.triggers t WHERE t.relation = d.relation AND t.column_name = d.column_name)
      AND NOT segseq_internal.is_modulo_key(i.inhparent, d.column_name)
$$;
COMMENT ON FUNCTION segseq_internal.check_columns IS 'segseq internal: finds shards that are missing, not attached, or attached wrongly';
