-- seg_sync: catching up with IDs that did not come from the sequence.

CREATE FUNCTION seg_sync(name text DEFAULT NULL, headroom bigint DEFAULT 0)
RETURNS TABLE (sequence_name text, highest_id numeric, next_value bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    next    record;
    config  @extschema@.increment_config;
    stored  record;
    last    bigint;
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_sync');
    PERFORM segseq_internal.require_privilege('UPDATE');
    PERFORM segseq_internal.with_headroom(0, headroom);
    IF name IS NOT NULL THEN
        PERFORM segseq_internal.config_of(name);
    END IF;
    FOR next IN
        SELECT c.table_name, array_agg(t.relation) AS relations, array_agg(t.column_name) AS columns
        FROM segseq_internal.configs() c LEFT JOIN segseq_internal.id_columns(seg_sync.name) t ON t.name = c.table_name
        WHERE c.table_name = seg_sync.name OR seg_sync.name IS NULL AND c.flag = 0
        GROUP BY c.table_name ORDER BY c.table_name
    LOOP
        config := segseq_internal.config_of(next.table_name);
        last := segseq_internal.last_value(config);
        highest_id := NULL;
        FOR stored IN
            -- An ID beyond the last value can never be drawn, so it is no reason to use the sequence up.
            SELECT relation, segseq_internal.highest(relation, column_name, high => last) AS highest,
                   segseq_internal.owner_without_rights(relation, config.usage_role) AS outsider
            FROM unnest(next.relations, next.columns) t (relation, column_name) WHERE relation IS NOT NULL
        LOOP
            IF stored.outsider IS NULL THEN
                highest_id := greatest(highest_id, stored.highest);
            ELSIF stored.highest IS NOT NULL THEN
                RAISE WARNING 'sequence "%" was not moved past the IDs of table %', config.table_name, stored.relation USING
                    DETAIL = format('The table holds IDs up to %s, but its owner %s may not draw from the sequence.', stored.highest, stored.outsider),
                    HINT = 'If the table belongs to the sequence, run this and sync again: '
                        || segseq_internal.let_draw_sql(stored.outsider, config.usage_role);
            END IF;
        END LOOP;
        sequence_name := config.table_name;
        next_value := segseq_internal.move_above(config, segseq_internal.with_headroom(highest_id, headroom));
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION seg_sync IS 'moves a sequence, or every sequence, above the highest ID in its tables';
