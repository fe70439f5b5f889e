-- seg_check: IDs that a table holds, and that its sequence has still to hand out.

-- Other nodes' IDs may rightly be ahead of ours: on their own stripes, or by the error of their clocks.
CREATE FUNCTION segseq_internal.highest_drawable(config increment_config, relation regclass, column_name text, next_value bigint)
RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF config.layout IS NOT NULL THEN
        RETURN segseq_internal.highest(relation, column_name,
            least(greatest(next_value, segseq_internal.value_at(config, clock_timestamp() + '1 min')), 9223372036854775807)::bigint,
            segseq_internal.last_value(config));
    ELSIF config.node_total = 1 OR config.servers IS NOT NULL THEN
        RETURN segseq_internal.highest(relation, column_name, next_value, config.max_value);
    END IF;
    RETURN segseq_internal.highest(relation, column_name, next_value, config.max_value,
        CASE WHEN config.routable THEN config.table_total ELSE 1 END, config.node_total, segseq_internal.stripe_node(config) % config.node_total);
END
$$;
COMMENT ON FUNCTION segseq_internal.highest_drawable IS 'segseq internal: the highest ID in a table that this database may still draw';

CREATE FUNCTION segseq_internal.check_ids() RETURNS SETOF segseq_internal.finding
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '200ms' AS $$
DECLARE
    stored   record;
    highest  numeric;
    reason   text;
    sync_sql text;
    outsider regrole;
    ahead    segseq_internal.finding[];
    highs    numeric[];
BEGIN
    FOR stored IN
        SELECT t.*, c AS config, s.next_value, segseq_internal.is_slow_to_scan(t.relation, t.column_name) AS is_slow
        FROM segseq_internal.id_columns() t
        JOIN @extschema@.increment_config c ON c.table_name = t.name AND c.flag = 0
        JOIN @extschema@.seg_sequences s ON s.name = t.name
        JOIN pg_class r ON r.oid = t.relation
        -- Such tables receive IDs from other databases, whose ranges may lie above ours.
        WHERE c.servers IS NULL OR r.relkind <> 'f' AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = r.oid)
        ORDER BY t.name, t.relation
    LOOP
        highest := NULL;
        reason := CASE WHEN stored.is_slow THEN 'it is large, and no index starts with that column' END;
        IF reason IS NULL THEN
            BEGIN
                highest := segseq_internal.highest_drawable(stored.config, stored.relation, stored.column_name, stored.next_value);
            EXCEPTION WHEN OTHERS THEN
                reason := SQLERRM;
            END;
        END IF;
        CONTINUE WHEN highest IS NULL AND reason IS NULL;
        sync_sql := format('SELECT * FROM %s;', segseq_internal.call_sql('seg_sync', quote_literal(stored.name)));
        IF reason IS NOT NULL THEN
            RETURN NEXT ('notice', 'ids_not_checked', stored.name,
                format('The IDs in %s.%I were not checked: %s.', stored.relation, stored.column_name, reason), sync_sql)::segseq_internal.finding;
        ELSE
            highs := highs || highest;
            outsider := segseq_internal.owner_without_rights(stored.relation, (stored.config).usage_role);
            ahead := ahead || CASE WHEN outsider IS NULL
                THEN ('error', 'ids_ahead', stored.name,
                    format('%s.%I holds IDs up to %s, which the sequence has still to hand out.', stored.relation, stored.column_name, highest),
                    sync_sql)::segseq_internal.finding
                ELSE ('warning', 'ids_ahead', stored.name,
                    format('%s.%I holds IDs up to %s, which the sequence has still to hand out. Its owner %s may not draw, so seg_sync passes it over.',
                        stored.relation, stored.column_name, highest, outsider),
                    segseq_internal.comment_sql(format(E'Only if the table belongs to the sequence:\n%s\n%s',
                        segseq_internal.let_draw_sql(outsider, (stored.config).usage_role), sync_sql)))::segseq_internal.finding END;
        END IF;
    END LOOP;

    -- Asked again, because a row may have been drawn and inserted since the first answer.
    RETURN QUERY
    SELECT f.severity, f.code, f.name, f.problem, f.fix
    FROM unnest(ahead, highs) f (severity, code, name, problem, fix, high)
    JOIN @extschema@.increment_config c ON c.table_name = f.name
    LEFT JOIN segseq_internal.pools() p ON p.name = f.name
    WHERE f.high >= coalesce(p.next_value, c.start_value);
END
$$;
COMMENT ON FUNCTION segseq_internal.check_ids IS 'segseq internal: finds rows at or above the next value';
