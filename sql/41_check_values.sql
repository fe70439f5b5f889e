-- seg_check: sequences that are about to run out, or to repeat an ID that a table holds.

CREATE TYPE segseq_finding AS (severity text, code text, name text, problem text, fix text);
COMMENT ON TYPE segseq_finding IS 'segseq internal: a row of seg_check';

CREATE FUNCTION segseq_type_pinned_by(relation regclass, column_name text) RETURNS SETOF text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object(d.refclassid, r.ev_class, 0)
                WHEN g.oid IS NOT NULL THEN pg_describe_object(d.refclassid, g.adrelid, g.adnum)
                ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END
    FROM pg_attribute a
    JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
    LEFT JOIN pg_rewrite r ON d.classid = r.tableoid AND d.objid = r.oid
    LEFT JOIN pg_attrdef g ON d.classid = g.tableoid AND d.objid = g.oid
    WHERE a.attrelid = relation AND a.attname = column_name
      -- A generated column depends on it by its expression, or on PostgreSQL 14 by itself.
      AND (g.adnum <> a.attnum OR d.objsubid > 0
           OR d.classid = ANY ('{pg_rewrite, pg_policy, pg_trigger, pg_proc, pg_publication_rel}'::regclass[]))
    UNION
    SELECT format('the partition key of %s', relation) WHERE @extschema@.segseq_is_partition_key(relation, column_name)
$$;
COMMENT ON FUNCTION segseq_type_pinned_by IS 'segseq internal: the objects that keep ALTER TABLE from changing the type of a column';

-- A column that refers to an ID must grow with it. Partitions and children follow their parents.
CREATE FUNCTION segseq_widen_sql(name text, relations regclass[], column_names text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE holders (relation, attnum) AS (
        SELECT attrelid, attnum FROM unnest(relations, column_names) c (relation, column_name)
        JOIN pg_attribute ON attrelid = c.relation AND attname = c.column_name
        UNION
        SELECT k.conrelid, k.conkey[array_position(k.confkey, h.attnum)]
        FROM holders h JOIN pg_constraint k ON k.contype = 'f' AND k.confrelid = h.relation AND h.attnum = ANY (k.confkey)
    ), narrow AS (
        SELECT a.attrelid, a.attname, a.atttypid, a.atthasdef, a.attinhcount
        FROM holders h JOIN pg_attribute a ON a.attrelid = h.relation AND a.attnum = h.attnum
        WHERE @extschema@.segseq_column_limit(a.attrelid, a.attname) < 9223372036854775806
    ), script (statements) AS (
        SELECT concat(string_agg(
            format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint', a.attrelid::regclass, a.attname)
                || CASE WHEN t.typdefaultbin IS NULL OR a.atthasdef THEN ''
                        ELSE format(', ALTER COLUMN %I SET DEFAULT %s', a.attname, @extschema@.segseq_deparse(t.typdefaultbin)) END
                || E';\n', '' ORDER BY a.attrelid), @extschema@.segseq_update_sql(name, 'max_value = DEFAULT'))
        FROM narrow a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attinhcount = 0
    ), obstacles (objects) AS (
        SELECT array_agg(DISTINCT object) FROM narrow, @extschema@.segseq_type_pinned_by(attrelid, attname) object
    )
    SELECT CASE WHEN objects IS NULL THEN statements ELSE @extschema@.segseq_comment_sql(
        format(E'These depend on the type, so rebuild them around the statements below: %s.\n%s', @extschema@.segseq_list(objects), statements)) END
    FROM script, obstacles
$$;
COMMENT ON FUNCTION segseq_widen_sql IS 'segseq internal: the statements that make these columns bigint, and let the sequence fill them';

CREATE FUNCTION segseq_check_limits() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS (
        SELECT name, array_agg(relation ORDER BY relation) AS relations, array_agg(column_name ORDER BY relation) AS column_names,
               min(fits) AS fits
        FROM @extschema@.seg_columns, @extschema@.segseq_column_limit(relation, column_name) fits
        WHERE source <> 'expression' AND fits < 9223372036854775806
        GROUP BY name
    ), usage AS (
        SELECT s.name, s.next_value, c.relations, c.column_names, least(c.fits, s.max_value) AS last,
               coalesce(c.fits <= s.max_value, false) AS by_column, coalesce(c.fits, 9223372036854775806) AS room
        FROM @extschema@.seg_sequences s
        JOIN @extschema@.increment_config r ON r.table_name = s.name AND r.flag = 0 AND (r.layout IS NULL OR s.name IN (SELECT name FROM columns))
        LEFT JOIN columns c USING (name)
    )
    SELECT CASE WHEN next_value > last THEN 'error' ELSE 'warning' END,
           CASE WHEN by_column THEN 'column_near_limit' ELSE 'sequence_near_limit' END,
           name,
           format('The sequence has used %s%% of the values up to %s, %s.', least(floor(100.0 * next_value / (last + 1)), 100), last,
               CASE WHEN by_column THEN 'which is all that fits in ' || @extschema@.segseq_list(ARRAY(
                        SELECT format('%s.%I', relation, column_name) FROM unnest(relations, column_names) c (relation, column_name)))
                    ELSE 'its max_value' END),
           CASE WHEN next_value < 0.8 * room THEN @extschema@.segseq_update_sql(name, 'max_value = ' || room)
                ELSE @extschema@.segseq_widen_sql(name, relations, column_names) END
    FROM usage WHERE next_value >= 0.8 * last
$$;
COMMENT ON FUNCTION segseq_check_limits IS 'segseq internal: finds columns and sequences near their limit';

-- Other nodes' IDs may rightly be ahead of ours: on their own stripes, or by the error of their clocks.
CREATE FUNCTION segseq_drawable_sql(config increment_config, column_name text, next_value bigint) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%I BETWEEN %s AND %s', column_name,
            CASE WHEN config.layout IS NULL THEN next_value ELSE greatest(next_value, @extschema@.segseq_value_at(config, clock_timestamp() + '1 min')) END,
            @extschema@.segseq_last_value(config))
        || CASE WHEN config.node_total = 1 OR config.layout IS NOT NULL OR config.servers IS NOT NULL THEN '' ELSE
            format(' AND %I::bigint / %s %% %s = %L::integer', column_name, CASE WHEN config.routable THEN config.table_total ELSE 1 END,
                config.node_total, @extschema@.segseq_stripe_node(config) % config.node_total) END
$$;
COMMENT ON FUNCTION segseq_drawable_sql IS 'segseq internal: the condition for an ID that this database may still draw';

CREATE FUNCTION segseq_check_ids() RETURNS SETOF segseq_finding
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '200ms' AS $$
DECLARE
    -- Some 80 MB. Monitoring calls this often, so it reads no more without an index.
    most_pages constant integer := 10000;
    stored   record;
    highest  numeric;
    reason   text;
    sync_sql text;
BEGIN
    FOR stored IN
        SELECT t.*, c AS config, s.next_value, r.relpages > most_pages AND NOT EXISTS (
            SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
            WHERE i.indrelid = t.relation AND a.attname = t.column_name AND i.indisvalid AND i.indpred IS NULL) AS is_slow
        FROM @extschema@.segseq_id_columns() t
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
                highest := @extschema@.segseq_highest(stored.relation, stored.column_name,
                    @extschema@.segseq_drawable_sql(stored.config, stored.column_name, stored.next_value));
            EXCEPTION WHEN OTHERS THEN
                reason := SQLERRM;
            END;
        END IF;
        CONTINUE WHEN highest IS NULL AND reason IS NULL;
        sync_sql := format('SELECT * FROM %s;', @extschema@.segseq_call_sql('seg_sync', quote_literal(stored.name)));
        IF reason IS NOT NULL THEN
            RETURN NEXT ('notice', 'ids_not_checked', stored.name,
                format('The IDs in %s.%I were not checked: %s.', stored.relation, stored.column_name, reason), sync_sql)::@extschema@.segseq_finding;
        -- Asked again, because the row may have been drawn and inserted since the first answer.
        ELSIF highest >= coalesce(
            (SELECT p.next_value FROM @extschema@.segseq_pools() p WHERE p.name = stored.name),
            (SELECT c.start_value FROM @extschema@.increment_config c WHERE c.table_name = stored.name))
        THEN
            RETURN NEXT ('error', 'ids_ahead', stored.name,
                format('%s.%I holds IDs up to %s, which the sequence has still to hand out.', stored.relation, stored.column_name, highest),
                sync_sql)::@extschema@.segseq_finding;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_check_ids IS 'segseq internal: finds rows at or above the next value';
