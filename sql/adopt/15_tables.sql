-- What they need to know about a user's table.

CREATE FUNCTION segseq_internal.column_limit(relation regclass, column_name text) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    top      constant bigint := 9223372036854775806;
    type_id  regtype;
    modifier integer;
BEGIN
    SELECT atttypid, atttypmod INTO type_id, modifier
    FROM pg_attribute WHERE attrelid = relation AND attname = column_name AND attnum > 0;
    WHILE EXISTS (SELECT FROM pg_type WHERE oid = type_id AND typtype = 'd') LOOP
        SELECT typbasetype, typtypmod INTO type_id, modifier FROM pg_type WHERE oid = type_id;
    END LOOP;
    RETURN CASE
        WHEN type_id = 'smallint'::regtype THEN 32767
        WHEN type_id = 'integer'::regtype THEN 2147483647
        WHEN type_id = 'bigint'::regtype OR type_id = 'numeric'::regtype AND modifier = -1 THEN top
        -- Less 4, the modifier holds the precision in its high half and the scale in its low half.
        WHEN type_id = 'numeric'::regtype AND (modifier - 4) & 65535 = 0
            THEN least(top, 10::numeric ^ ((modifier - 4) >> 16) - 1)
    END;
END
$$;
COMMENT ON FUNCTION segseq_internal.column_limit IS 'segseq internal: the last value that fits a column; NULL unless it holds whole numbers';

-- Its plan is kept, and may be made while a caller has turned nested loops off. So it has no join.
CREATE FUNCTION segseq_internal.default_of(relation regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN attidentity <> '' THEN 'identity' ELSE segseq_internal.deparse(CASE WHEN atthasdef AND attgenerated = ''
            THEN (SELECT adbin FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum)
            ELSE (SELECT typdefaultbin FROM pg_type WHERE oid = atttypid) END) END
        FROM pg_attribute WHERE attrelid = relation AND attname = column_name);
END
$$;
COMMENT ON FUNCTION segseq_internal.default_of IS 'segseq internal: the default of a column or of its domain as text, or "identity"';

-- A column in a partition key, alone or in an expression, depends on its own table.
CREATE FUNCTION segseq_internal.is_partition_key(relation regclass, column_name text) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_attribute a
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = a.attrelid AND d.objsubid = a.attnum
        WHERE a.attrelid = relation AND a.attname = column_name AND d.refclassid = d.classid AND d.refobjid = d.objid);
END
$$;
COMMENT ON FUNCTION segseq_internal.is_partition_key IS 'segseq internal: whether a table is partitioned by this column';

CREATE FUNCTION segseq_internal.is_modulo_key(relation regclass, column_name text) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.is_partition_key(relation, column_name) AND EXISTS (
        SELECT FROM pg_partitioned_table p JOIN pg_attribute a ON a.attrelid = p.partrelid
        WHERE a.attrelid = relation AND a.attname = column_name AND a.attnum <> ALL (p.partattrs)
          AND pg_get_partkeydef(relation) ~ ' % |[(]mod[(]')
$$;
COMMENT ON FUNCTION segseq_internal.is_modulo_key IS 'segseq internal: whether a table is partitioned by a remainder of this column';

-- The statistics of the catalogs are often from before a family was created. The casts keep the
-- planner from an index of pg_depend that would find the dependencies of all tables.
CREATE FUNCTION segseq_internal.native_sequences(relations regclass[], column_name text) RETURNS regclass[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_nestloop = on SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT used.id::regclass
        FROM unnest(relations) relation
        JOIN pg_attribute a ON a.attrelid = relation AND a.attname = column_name
        CROSS JOIN LATERAL (
            SELECT objid, false FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = a.attrelid AND refobjsubid = a.attnum
              AND classid::bigint = 'pg_class'::regclass::bigint
            UNION ALL
            SELECT refobjid, true FROM pg_depend
            WHERE classid = 'pg_attrdef'::regclass AND objid = (SELECT oid FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum)
              AND refclassid::bigint = 'pg_class'::regclass::bigint
            UNION ALL
            SELECT refobjid, true FROM pg_depend
            WHERE classid = 'pg_type'::regclass AND objid = a.atttypid AND NOT a.atthasdef
              AND refclassid::bigint = 'pg_class'::regclass::bigint
        ) used (id, is_drawn)
        WHERE (SELECT relkind FROM pg_class WHERE oid = used.id) = 'S'
        GROUP BY used.id ORDER BY bool_or(is_drawn) DESC, used.id);
END
$$;
COMMENT ON FUNCTION segseq_internal.native_sequences IS 'segseq internal: the native sequences that a column draws from, then those that it only owns';

-- A child that has a default of its own stores other IDs than its parent. A partition never does.
CREATE FUNCTION segseq_internal.storing(columns segseq_internal.table_column[]) RETURNS SETOF segseq_internal.table_column
LANGUAGE plpgsql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree AS (
        SELECT * FROM unnest(columns)
        UNION
        SELECT i.inhrelid::regclass, t.column_name FROM tree t JOIN pg_inherits i ON i.inhparent = t.relation
        WHERE (SELECT relispartition FROM pg_class WHERE oid = i.inhrelid) OR segseq_internal.default_of(i.inhrelid, t.column_name) IS NULL
    )
    SELECT * FROM tree WHERE (SELECT relkind IN ('r', 'f') AND NOT pg_is_other_temp_schema(relnamespace) FROM pg_class WHERE oid = relation);
END
$$;
COMMENT ON FUNCTION segseq_internal.storing IS 'segseq internal: the tables that store the rows of these columns';

-- Nothing indexes defaults by the name of their sequence, and printing them all would make each call
-- as slow as reading seg_columns. A stored default lists the bytes of its constants, which narrows the search.
CREATE FUNCTION segseq_internal.drawing_columns(sequence_name text) RETURNS SETOF segseq_internal.table_column
LANGUAGE plpgsql STABLE STRICT ROWS 3 SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = on AS $$
DECLARE
    -- Of its longest stretch of ASCII, because other bytes are printed with or without a sign.
    bytes constant text := coalesce((
        SELECT string_agg(' ' || ascii(letter), '' ORDER BY place) FROM string_to_table(
            (SELECT m[1] FROM regexp_matches(sequence_name, '[ -~]+', 'g') m ORDER BY length(m[1]) DESC LIMIT 1), NULL
        ) WITH ORDINALITY letters (letter, place)), '');
BEGIN
    RETURN QUERY
    WITH candidates (relation, attnum) AS MATERIALIZED (
        SELECT adrelid, adnum FROM pg_attrdef WHERE strpos(adbin::text, bytes) > 0
        UNION ALL
        SELECT d.objid, d.objsubid FROM pg_type t,
            LATERAL (SELECT * FROM pg_depend WHERE refclassid = t.tableoid AND refobjid = t.oid OFFSET 0) d
        WHERE t.typtype = 'd' AND strpos(t.typdefaultbin::text, bytes) > 0 AND d.classid = 'pg_class'::regclass AND (SELECT relkind FROM pg_class WHERE oid = d.objid) <> 'v'
    )
    SELECT * FROM (
        SELECT a.attrelid::regclass, a.attname::text COLLATE "default"
        FROM candidates c JOIN pg_attribute a ON a.attrelid = c.relation AND a.attnum = c.attnum
        WHERE EXISTS (SELECT FROM segseq_internal.calls_in(segseq_internal.default_of(a.attrelid, a.attname)) WHERE name = sequence_name)
        UNION
        -- A trigger on a partition stands in for the default of its ancestors.
        SELECT coalesce(ancestor.relid, t.relation), t.column_name
        FROM segseq_internal.triggers t LEFT JOIN LATERAL pg_partition_ancestors(t.relation) ancestor ON true
        WHERE t.name = sequence_name
    ) found (relation, column_name)
    WHERE (SELECT relkind IN ('r', 'p', 'f', 'v') AND NOT pg_is_other_temp_schema(relnamespace) FROM pg_class WHERE oid = relation);
END
$$;
COMMENT ON FUNCTION segseq_internal.drawing_columns IS 'segseq internal: the columns that get their values from one sequence';
