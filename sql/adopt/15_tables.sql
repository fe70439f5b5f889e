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

CREATE FUNCTION segseq_internal.default_of(relation regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN a.attidentity <> '' THEN 'identity' ELSE segseq_internal.deparse(coalesce(d.adbin, t.typdefaultbin)) END
        FROM pg_attribute a
        JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated = ''
        WHERE a.attrelid = relation AND a.attname = column_name);
END
$$;
COMMENT ON FUNCTION segseq_internal.default_of IS 'segseq internal: the default of a column or of its domain as text, or "identity"';

-- A column in a partition key, alone or in an expression, depends on its own table.
CREATE FUNCTION segseq_internal.is_partition_key(relation regclass, column_name text) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_attribute a
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = a.attrelid AND d.objsubid = a.attnum
        WHERE a.attrelid = relation AND a.attname = column_name AND d.refclassid = d.classid AND d.refobjid = d.objid)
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
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(DISTINCT used.id::regclass), '{}')
    FROM unnest(relations) relation
    JOIN pg_attribute a ON a.attrelid = relation AND a.attname = column_name
    CROSS JOIN LATERAL (
        SELECT objid FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = a.attrelid AND refobjsubid = a.attnum
          AND classid::bigint = 'pg_class'::regclass::bigint
        UNION
        SELECT refobjid FROM pg_depend
        WHERE classid = 'pg_attrdef'::regclass AND objid = (SELECT oid FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum)
          AND refclassid::bigint = 'pg_class'::regclass::bigint
        UNION
        SELECT refobjid FROM pg_depend
        WHERE classid = 'pg_type'::regclass AND objid = a.atttypid AND NOT a.atthasdef
          AND refclassid::bigint = 'pg_class'::regclass::bigint
    ) used (id)
    WHERE (SELECT relkind FROM pg_class WHERE oid = used.id) = 'S'
$$;
COMMENT ON FUNCTION segseq_internal.native_sequences IS 'segseq internal: the native sequences that a column owns or draws from';

CREATE FUNCTION segseq_internal.inserters(relations regclass[]) RETURNS TABLE (role_id oid, grantee text)
LANGUAGE sql STABLE STRICT ROWS 5 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE ways_in (id) AS (
        SELECT unnest(relations)::oid
        UNION
        SELECT v.oid FROM ways_in w
        JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = w.id AND d.classid = 'pg_rewrite'::regclass
        JOIN pg_rewrite r ON r.oid = d.objid
        JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
        WHERE has_any_column_privilege(v.relowner, w.id, 'INSERT')
    ), roles (id) AS (
        SELECT item.grantee
        FROM ways_in w
        CROSS JOIN LATERAL (
            SELECT coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = w.id
            UNION ALL
            SELECT attacl FROM pg_attribute WHERE attrelid = w.id AND attacl IS NOT NULL AND NOT attisdropped
        ) lists (acl)
        CROSS JOIN LATERAL aclexplode(lists.acl) item
        WHERE item.privilege_type = 'INSERT'
        UNION
        SELECT roleid FROM pg_auth_members WHERE roleid = 'pg_write_all_data'::regrole
    )
    SELECT id, CASE id WHEN 0 THEN 'PUBLIC' ELSE id::regrole::text END FROM roles
    WHERE NOT EXISTS (SELECT FROM pg_roles WHERE oid = id AND rolsuper)
$$;
COMMENT ON FUNCTION segseq_internal.inserters IS 'segseq internal: the ordinary roles that may insert into these tables, also through views';
