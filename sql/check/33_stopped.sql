-- seg_check: columns that were attached, and have stopped drawing.

-- A default that calls a function of the user's may still draw, so it is no finding.
CREATE FUNCTION segseq_internal.check_stopped() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH stopped AS MATERIALIZED (
        SELECT DISTINCT n.name COLLATE "default", n.place COLLATE "default", c.relation, c.column_name, t.has_trigger, d.is_native
        FROM segseq_internal.notes n, segseq_internal.column_at(n.place) c, segseq_internal.default_of(c.relation, c.column_name) now,
             LATERAL (SELECT coalesce(now ~ '^identity$|\mnextval[(]', false)) d (is_native),
             LATERAL (SELECT EXISTS (
                 SELECT FROM segseq_internal.triggers t WHERE t.relation = c.relation AND t.column_name = c.column_name OFFSET 0)) t (has_trigger)
        WHERE n.kind = 'column' AND CASE
            WHEN d.is_native THEN true
            WHEN now ~ '[[:alnum:]_"][(]' THEN false
            ELSE (n.facts -> 'draws')::boolean AND NOT t.has_trigger END
    )
    SELECT 'error', 'not_attached', s.name,
           format('%s was attached, but has stopped drawing: it now has %s. A migration tool may have changed it.', s.place,
               CASE WHEN is_native THEN 'a native sequence, which can repeat its IDs' ELSE 'no default that gives it an ID' END),
           segseq_internal.attach_sql(c, s.relation, s.column_name, NULL, '{}') || E'\n'
               || segseq_internal.comment_sql(format('If that was intended: INSERT INTO segseq_internal.notes VALUES (%L, ''column'', %L, NULL);', s.name, s.place))
    FROM stopped s
    JOIN @extschema@.increment_config c ON c.table_name = s.name AND c.flag = 0
    LEFT JOIN (SELECT name, segseq_internal.schemas_of(array_agg(relation)) AS schemas FROM @extschema@.seg_columns
               WHERE EXISTS (SELECT FROM stopped) GROUP BY name) drawing ON drawing.name = s.name
    -- check_columns reports the tables that are named after the sequence.
    WHERE s.has_trigger OR s.column_name <> c.column_name OR s.relation NOT IN (SELECT relation FROM segseq_internal.namesakes(c, drawing.schemas))
$$;
COMMENT ON FUNCTION segseq_internal.check_stopped IS 'segseq internal: finds attached columns whose default has been replaced or dropped';
