-- seg_check: tables that draw wrongly, or not at all.

-- The fix keeps the options of the triggers that the table, or else its family, has now.
CREATE FUNCTION segseq_attach_sql(config increment_config, relation regclass, column_name text, shard bigint, family regclass[])
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT * FROM %s;', @extschema@.segseq_call_sql('seg_attach',
        quote_literal(config.table_name), quote_literal($2),
        CASE WHEN t.shard_from IS NULL THEN $4::text END,
        'auto_increment => ' || nullif(t.auto_increment, false),
        'shard_from => ' || quote_literal(t.shard_from),
        'column_name => ' || quote_literal(nullif($3, config.column_name))))
    FROM (SELECT) one
    LEFT JOIN LATERAL (
        SELECT t.* FROM unnest($2 || family) WITH ORDINALITY m (relation, place)
        JOIN @extschema@.segseq_triggers t ON t.relation = m.relation AND t.name = config.table_name
        ORDER BY m.place LIMIT 1
    ) t ON true
$$;
COMMENT ON FUNCTION segseq_attach_sql IS 'segseq internal: the statement that attaches one table like the rest of its family';

CREATE FUNCTION segseq_check_columns() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH drawing AS MATERIALIZED (
        SELECT * FROM @extschema@.seg_columns WHERE name IS NOT NULL
    ), sequences AS MATERIALIZED (
        SELECT c AS config, c.table_name::text AS name, @extschema@.segseq_schemas_of(d.relations) AS schemas, d.relations[1:1] AS sample
        FROM @extschema@.increment_config c
        LEFT JOIN (SELECT name, array_agg(relation ORDER BY relation) AS relations FROM drawing GROUP BY name) d ON d.name = c.table_name
    ), members AS MATERIALIZED (
        SELECT s.*, f.*, d.name AS draws_from, bool_or(d.name = s.name) OVER family AS is_adopted,
               min(f.relation::oid) FILTER (WHERE d.name = s.name) OVER family AS sibling
        FROM sequences s
        CROSS JOIN LATERAL @extschema@.segseq_family(s.config, s.schemas) f
        LEFT JOIN drawing d ON d.relation = f.relation AND d.column_name = (s.config).column_name
        WHERE (s.config).flag = 0 AND (f.shard_no IS NULL OR f.shard_no < (s.config).table_total)
        WINDOW family AS (PARTITION BY s.name)
    ), strays AS MATERIALIZED (
        -- A table may fit the names of two sequences.
        SELECT * FROM members m
        WHERE relation IS NOT NULL AND NOT EXISTS (SELECT FROM members o WHERE o.relation = m.relation AND o.draws_from = o.name)
          AND NOT EXISTS (SELECT FROM drawing d WHERE d.relation = m.relation AND d.name = m.name AND d.source <> 'expression')
          AND (is_adopted OR @extschema@.segseq_column_limit(relation, (config).column_name) IS NOT NULL)
          -- Such tables rightly draw in the insert.
          AND NOT EXISTS (
              SELECT FROM pg_partition_ancestors(relation) a WHERE @extschema@.segseq_is_modulo_key(a.relid, (config).column_name))
    )
    SELECT 'warning', 'shard_missing', name,
           format('These shards have no table: %s.', @extschema@.segseq_list(array_agg(quote_ident(table_name) ORDER BY shard_no))),
           format('SELECT * FROM %s;', @extschema@.segseq_call_sql('seg_create_shards', quote_literal(name), quote_literal(sibling::regclass)))
    FROM members m
    -- A database that shares its sequence with others may hold any of the shards.
    WHERE relation IS NULL AND is_adopted AND (config).servers IS NULL AND (config).node_total = 1
      AND NOT EXISTS (SELECT FROM drawing d WHERE d.name = m.name AND d.shard = m.shard_no)
    GROUP BY name, sibling

    UNION ALL
    SELECT CASE WHEN is_adopted THEN 'error' WHEN draws_from IS NOT NULL THEN 'warning' ELSE 'notice' END,
           CASE WHEN draws_from IS NULL THEN 'not_attached' ELSE 'wrong_sequence' END, name,
           format('%s is named after the sequence, but its column "%s" %s.', relation, (config).column_name,
               coalesce('draws from "' || draws_from || '"', 'does not draw from it')),
           @extschema@.segseq_attach_sql(config, relation, (config).column_name, shard_no, ARRAY[sibling::regclass])
    FROM strays

    UNION ALL
    SELECT 'error', 'unknown_sequence', d.name,
           format('There is no such sequence, so inserts into %s fail. If it was not a plain one, use seg_ddl() of the original database.',
               @extschema@.segseq_list(array_agg(DISTINCT d.relation)::text[])),
           -- A plain sequence would ignore shard_from, and nothing tells how many shards there were.
           CASE WHEN count(d.shard_from) = 0 THEN format(E'SELECT %s;\nSELECT * FROM %s;',
               @extschema@.segseq_call_sql('seg_create', quote_literal(d.name), 'shards => ' || nullif(max(d.shard), 0) + 1,
                   'column_name => ' || quote_literal(min(d.column_name))),
               @extschema@.segseq_call_sql('seg_sync', quote_literal(d.name))) END
    FROM drawing d
    WHERE NOT EXISTS (SELECT FROM sequences s WHERE s.name = d.name)
      AND NOT EXISTS (SELECT FROM strays s WHERE s.relation = d.relation AND s.draws_from = d.name)
    GROUP BY d.name

    UNION ALL
    SELECT 'error', 'sequence_void', name,
           format('The sequence is void, so inserts into %s fail.', sample[1]), @extschema@.segseq_update_sql(name, 'flag = 0')
    FROM sequences WHERE (config).flag <> 0 AND sample IS NOT NULL

    UNION ALL
    SELECT CASE WHEN carried OR NOT in_range THEN 'error' ELSE 'warning' END, 'wrong_shard', d.name,
           format('%s.%I draws for %s, but %s.', d.relation, d.column_name, coalesce('shard ' || d.shard, 'no shard'), CASE
               WHEN m.shard_no IS NOT NULL THEN 'the table is shard ' || m.shard_no
               WHEN d.shard IS NULL THEN 'the IDs must carry one'
               ELSE format('the sequence has %s shards', (s.config).table_total) END),
           -- Nothing tells which shard a table with another name should carry.
           CASE WHEN d.source <> 'expression' AND (m.shard_no IS NOT NULL OR NOT carried)
               THEN @extschema@.segseq_attach_sql(s.config, d.relation, d.column_name, m.shard_no, '{}') END
    FROM drawing d
    JOIN sequences s USING (name)
    LEFT JOIN members m ON m.name = d.name AND m.relation = d.relation AND d.column_name = (s.config).column_name
    CROSS JOIN LATERAL (
        SELECT @extschema@.segseq_carries_shard(s.config), coalesce(d.shard BETWEEN 0 AND greatest((s.config).table_total - 1, 0), true)
    ) facts (carried, in_range)
    WHERE (s.config).flag = 0 AND d.shard_from IS NULL
      AND (NOT in_range OR d.shard <> m.shard_no OR d.shard IS NULL AND d.source <> 'expression' AND carried)

    UNION ALL
    SELECT DISTINCT 'warning', 'parent_not_attached', d.name,
           format('Partitions of %s draw by a default, which is ignored for the rows that are inserted through it.', i.inhparent::regclass),
           @extschema@.segseq_attach_sql(s.config, i.inhparent, d.column_name, NULL, '{}')
    FROM drawing d
    JOIN sequences s USING (name)
    JOIN pg_inherits i ON i.inhrelid = d.relation
    JOIN pg_partitioned_table p ON p.partrelid = i.inhparent
    WHERE NOT EXISTS (SELECT FROM drawing o WHERE o.relation = i.inhparent AND o.column_name = d.column_name AND o.name = d.name)
      AND NOT EXISTS (SELECT FROM @extschema@.segseq_triggers t WHERE t.relation = d.relation AND t.column_name = d.column_name)
      AND NOT @extschema@.segseq_is_modulo_key(i.inhparent, d.column_name)
$$;
COMMENT ON FUNCTION segseq_check_columns IS 'segseq internal: finds shards that are missing, not attached, or attached wrongly';

CREATE FUNCTION segseq_check_triggers() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT 'error', 'trigger_disabled', NULL,
           format('Trigger %I on %s is disabled, so %s.', t.tgname, t.tgrelid::regclass,
               CASE WHEN always THEN 'a change to a row can make values repeat' ELSE 'a row that is in use can be removed' END),
           format('ALTER TABLE %s ENABLE %sTRIGGER %I;', t.tgrelid::regclass, CASE WHEN always THEN 'ALWAYS ' END, t.tgname)
    FROM pg_trigger t
    -- These must fire for replicated and restored rows too.
    CROSS JOIN LATERAL (SELECT t.tgname IN ('segseq_check_insert', 'segseq_check_change')) facts (always)
    WHERE t.tgrelid = (@extschema@.segseq_schema() || '.increment_config')::regclass AND starts_with(t.tgname, 'segseq_')
      AND t.tgenabled <> 'A' AND (always OR t.tgenabled <> 'O')

    UNION ALL
    SELECT 'warning', 'trigger_disabled', NULL, format('Event trigger %I of the extension is disabled.', evtname),
           format('ALTER EVENT TRIGGER %I ENABLE ALWAYS;', evtname)
    FROM pg_event_trigger WHERE starts_with(evtname, 'segseq_') AND evtenabled IN ('D', 'R')

    UNION ALL
    SELECT 'error', 'trigger_disabled', name,
           format('Trigger %I on %s, which assigns its IDs, is disabled.', trigger_name, relation),
           format('ALTER TABLE %s ENABLE TRIGGER %I;', relation, trigger_name)
    FROM @extschema@.segseq_triggers WHERE enabled IN ('D', 'R')

    UNION ALL
    SELECT 'error', 'trigger_column_missing', t.name,
           format('Trigger %I on %s needs a column "%s" of whole numbers, so inserts fail.', t.trigger_name, t.relation, missing),
           -- A default follows its column through a rename.
           coalesce((
               SELECT @extschema@.segseq_attach_sql(c, d.relation, d.column_name, d.shard, '{}')
               FROM @extschema@.segseq_defaults d JOIN @extschema@.increment_config c ON c.table_name = d.name
               WHERE d.relation = t.relation AND d.name = t.name AND d.is_whole LIMIT 1),
               CASE WHEN t.shard_from IS NULL THEN format('DROP TRIGGER %I ON %s;', t.trigger_name, t.relation) END)
    FROM @extschema@.segseq_triggers t, unnest(ARRAY[t.column_name, t.shard_from]) missing
    WHERE NOT t.is_inherited AND missing IS NOT NULL AND @extschema@.segseq_column_limit(t.relation, missing) IS NULL
$$;
COMMENT ON FUNCTION segseq_check_triggers IS 'segseq internal: finds triggers that are disabled or have lost their column';

CREATE FUNCTION segseq_check_roles() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH inserters AS MATERIALIZED (
        SELECT d.name, i.*
        FROM (SELECT name, array_agg(relation) AS relations FROM @extschema@.seg_columns GROUP BY name) d
        CROSS JOIN LATERAL @extschema@.segseq_inserters(d.relations) i
    )
    SELECT 'warning', 'cannot_draw', i.name,
           format('%s may insert into tables that draw from the sequence, but may not draw.', string_agg(i.grantee, ', ' ORDER BY i.grantee)),
           format('GRANT SELECT ON %s TO %s;', config_table, string_agg(i.grantee, ', ' ORDER BY i.grantee))
    FROM inserters i
    CROSS JOIN to_regclass(@extschema@.segseq_schema() || '.increment_config') config_table
    WHERE NOT has_table_privilege(i.role_id, config_table, 'SELECT')
    GROUP BY i.name, config_table

    UNION ALL
    SELECT 'warning', 'cannot_draw', i.name,
           format('%s may insert into tables that draw from the sequence, but only members of role "%s" may draw.',
               string_agg(i.grantee, ', ' ORDER BY i.grantee), r.rolname),
           format('GRANT %I TO %s;', r.rolname, string_agg(i.grantee, ', ' ORDER BY i.grantee))
    FROM inserters i
    JOIN @extschema@.increment_config c ON c.table_name = i.name AND c.flag = 0
    JOIN pg_roles r ON r.rolname = c.usage_role
    -- PUBLIC cannot be a member of a role.
    WHERE i.role_id <> 0 AND NOT pg_has_role(i.role_id, r.oid, 'USAGE')
    GROUP BY i.name, r.rolname

    UNION ALL
    SELECT 'warning', 'usage_role_missing', table_name,
           format('Its usage_role "%s" does not exist, so only superusers may draw.', usage_role), format('CREATE ROLE %I;', usage_role)
    FROM @extschema@.increment_config WHERE flag = 0 AND usage_role IS NOT NULL AND NOT EXISTS (SELECT FROM pg_roles WHERE rolname = usage_role)
$$;
COMMENT ON FUNCTION segseq_check_roles IS 'segseq internal: finds roles whose inserts would fail';
