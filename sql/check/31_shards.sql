-- seg_check: source tables, holds, and the fix for a family that draws from elsewhere.

-- One statement attaches all the tables. If only some were attached, two sequences would feed the
-- family from the same point on, and nearly every new ID would be in two tables.
CREATE FUNCTION segseq_internal.attach_together_sql(
    config increment_config, relations regclass[], shards integer[], old_names text[], sibling regclass)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN shared IS NOT NULL THEN segseq_internal.comment_sql(format(
            'Other databases draw from "%s" too. Move the tables of all of them to one sequence at the same time.', shared))
        WHEN cardinality(relations) > 1 AND cardinality(relations) = config.table_total
            AND ARRAY(SELECT relation FROM segseq_internal.family(config, NULL)) <@ relations
            THEN segseq_internal.attach_sql(config, NULL, config.column_name, NULL, relations)
        ELSE (
            SELECT string_agg(rtrim(segseq_internal.attach_sql(config, relation, config.column_name, shard, ARRAY[sibling]), ';'),
                E'\nUNION ALL ' ORDER BY shard, relation) || ';'
            FROM unnest(relations, shards) t (relation, shard))
    END
    FROM (
        SELECT min(table_name) FROM @extschema@.increment_config
        WHERE table_name = ANY (old_names) AND (servers IS NOT NULL OR node_total > 1)
    ) old (shared)
$$;
COMMENT ON FUNCTION segseq_internal.attach_together_sql IS 'segseq internal: the one statement that attaches these tables of a family';

CREATE FUNCTION segseq_internal.check_sources() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH drawing AS MATERIALIZED (
        SELECT name, array_agg(relation) AS relations, min(shard_from) AS shard_from FROM @extschema@.seg_columns GROUP BY name
    ), candidates AS MATERIALIZED (
        -- Most sequences have no source table, and one join shows which may.
        SELECT c AS config, c.table_name::text AS name FROM @extschema@.increment_config c
        WHERE c.flag = 0 AND c.table_total > 0 AND segseq_internal.source_name(c.table_name)::name IN (SELECT relname FROM pg_class)
    ), sources AS MATERIALIZED (
        SELECT c.config, c.name, source, d.shard_from
        FROM candidates c
        LEFT JOIN drawing d USING (name)
        CROSS JOIN LATERAL segseq_internal.sources(c.config, segseq_internal.schemas_of(d.relations)) source
        WHERE source <> ALL (coalesce(d.relations, '{}'))
    )
    SELECT f.severity, f.code, t.name, f.problem, f.fix
    FROM sources t JOIN @extschema@.seg_sequences s USING (name)
    CROSS JOIN LATERAL segseq_internal.source_findings(t.config, t.source, s.next_value, t.shard_from) f
$$;
COMMENT ON FUNCTION segseq_internal.check_sources IS 'segseq internal: finds source tables whose IDs their family can repeat';

CREATE FUNCTION segseq_internal.check_holds() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT 'error', 'trigger_disabled', name,
           format('Trigger %I on %s, which keeps out the rows of other shards, is disabled.', trigger_name, relation),
           format('ALTER TABLE %s ENABLE TRIGGER %I;', relation, trigger_name)
    FROM segseq_internal.holds WHERE enabled IN ('D', 'R')

    UNION ALL
    -- The number of shards can change until the first draw.
    SELECT 'error', 'wrong_shard', h.name,
           format('%s takes shards %s of %s, but the sequence now has %s shards.', h.relation, h.holds, h.total, c.table_total),
           CASE WHEN h.is_member THEN segseq_internal.attach_sql(c, h.relation, h.column_name, NULL, '{}')
                ELSE segseq_internal.comment_sql(format('Call seg_hold for %s again, with the shards that it should take.', h.relation)) END
    FROM segseq_internal.holds h JOIN @extschema@.increment_config c ON c.table_name = h.name
    WHERE h.on_insert AND NOT h.is_inherited AND h.total <> greatest(c.table_total, 1)
$$;
COMMENT ON FUNCTION segseq_internal.check_holds IS 'segseq internal: finds tables that no longer keep out the rows of other shards';
