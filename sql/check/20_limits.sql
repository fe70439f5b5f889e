-- seg_check: sequences that are about to run out.

CREATE TYPE segseq_internal.finding AS (severity text, code text, name text, problem text, fix text);
COMMENT ON TYPE segseq_internal.finding IS 'segseq internal: a row of seg_check';

CREATE FUNCTION segseq_internal.type_pinned_by(relation regclass, column_name text) RETURNS SETOF text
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
    SELECT format('the partition key of %s', relation) WHERE segseq_internal.is_partition_key(relation, column_name)
$$;
COMMENT ON FUNCTION segseq_internal.type_pinned_by IS 'segseq internal: the objects that keep ALTER TABLE from changing the type of a column';

-- A column that refers to an ID must grow with it. Partitions and children follow their parents.
CREATE FUNCTION segseq_internal.widen_sql(relations regclass[], column_names text[], last_statement text) RETURNS text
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
        WHERE segseq_internal.column_limit(a.attrelid, a.attname) < 9223372036854775806
    ), script (statements) AS (
        SELECT concat(string_agg(
            format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint', a.attrelid::regclass, a.attname)
                || CASE WHEN t.typdefaultbin IS NULL OR a.atthasdef THEN ''
                        ELSE format(', ALTER COLUMN %I SET DEFAULT %s', a.attname, segseq_internal.deparse(t.typdefaultbin)) END
                || E';\n', '' ORDER BY a.attrelid), last_statement)
        FROM narrow a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attinhcount = 0
    ), obstacles (objects) AS (
        SELECT array_agg(DISTINCT object) FROM narrow, segseq_internal.type_pinned_by(attrelid, attname) object
    )
    SELECT CASE WHEN objects IS NULL THEN statements ELSE segseq_internal.comment_sql(
        format(E'These depend on the type, so rebuild them around the statements below: %s.\n%s', segseq_internal.list(objects), statements)) END
    FROM script, obstacles
$$;
COMMENT ON FUNCTION segseq_internal.widen_sql IS 'segseq internal: the statements that make these columns bigint, followed by one more';

CREATE FUNCTION segseq_internal.check_limits() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS (
        SELECT name, array_agg(relation ORDER BY relation) AS relations, array_agg(column_name ORDER BY relation) AS column_names,
               min(fits) AS fits
        FROM @extschema@.seg_columns, segseq_internal.column_limit(relation, column_name) fits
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
               CASE WHEN by_column THEN 'which is all that fits in ' || segseq_internal.list(ARRAY(
                        SELECT format('%s.%I', relation, column_name) FROM unnest(relations, column_names) c (relation, column_name)))
                    ELSE 'its max_value' END),
           -- A limit that somebody chose may be what keeps its values apart from another database's.
           CASE WHEN by_column OR last IN (32767, 2147483647) THEN fix
                ELSE segseq_internal.comment_sql(E'Only if no other sequence gives the values beyond:\n' || fix) END
    FROM usage, LATERAL (
        SELECT CASE WHEN next_value < 0.8 * room THEN segseq_internal.update_sql(name, 'max_value = ' || room)
            ELSE segseq_internal.widen_sql(relations, column_names, segseq_internal.update_sql(name, 'max_value = DEFAULT')) END) f (fix)
    WHERE next_value >= 0.8 * last
$$;
COMMENT ON FUNCTION segseq_internal.check_limits IS 'segseq internal: finds columns and sequences near their limit';
