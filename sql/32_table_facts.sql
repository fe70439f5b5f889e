-- What they need to know about a user's table.

CREATE FUNCTION segseq_column_limit(relation regclass, column_name text) RETURNS bigint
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
COMMENT ON FUNCTION segseq_column_limit IS 'segseq internal: the last value that fits a column; NULL unless it holds whole numbers';

-- With an index on the column, this reads a few pages however small the planner thinks the table is.
CREATE FUNCTION segseq_highest(relation regclass, column_name text, condition text DEFAULT 'true') RETURNS numeric
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET enable_indexscan = on SET jit = off
AS $$
DECLARE
    highest numeric;
BEGIN
    EXECUTE format('SELECT max(%I) FROM ONLY %s WHERE %s', column_name, relation, condition) INTO highest;
    -- Rolling back frees the locks on its indexes, of which a large family has too many to keep.
    RAISE SQLSTATE 'SEG00';
EXCEPTION WHEN SQLSTATE 'SEG00' THEN
    RETURN highest;
END
$$;
COMMENT ON FUNCTION segseq_highest IS 'segseq internal: the highest ID in a table, its children aside';

CREATE FUNCTION segseq_default_of(relation regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN a.attidentity <> '' THEN 'identity' ELSE @extschema@.segseq_deparse(coalesce(d.adbin, t.typdefaultbin)) END
        FROM pg_attribute a
        JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated = ''
        WHERE a.attrelid = relation AND a.attname = column_name);
END
$$;
COMMENT ON FUNCTION segseq_default_of IS 'segseq internal: the default of a column or of its domain as text, or "identity"';

-- A column in a partition key, alone or in an expression, depends on its own table.
CREATE FUNCTION segseq_is_partition_key(relation regclass, column_name text) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_attribute a
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = a.attrelid AND d.objsubid = a.attnum
        WHERE a.attrelid = relation AND a.attname = column_name AND d.refclassid = d.classid AND d.refobjid = d.objid)
$$;
COMMENT ON FUNCTION segseq_is_partition_key IS 'segseq internal: whether a table is partitioned by this column';

CREATE FUNCTION segseq_is_modulo_key(relation regclass, column_name text) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@.segseq_is_partition_key(relation, column_name) AND EXISTS (
        SELECT FROM pg_partitioned_table p JOIN pg_attribute a ON a.attrelid = p.partrelid
        WHERE a.attrelid = relation AND a.attname = column_name AND a.attnum <> ALL (p.partattrs)
          AND pg_get_partkeydef(relation) ~ ' % |[(]mod[(]')
$$;
COMMENT ON FUNCTION segseq_is_modulo_key IS 'segseq internal: whether a table is partitioned by a remainder of this column';

-- The statistics of the catalogs are often from before a family was created. The casts keep the
-- planner from an index of pg_depend that would find the dependencies of all tables.
CREATE FUNCTION segseq_native_sequences(relations regclass[], column_name text) RETURNS regclass[]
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
COMMENT ON FUNCTION segseq_native_sequences IS 'segseq internal: the native sequences that a column owns or draws from';

CREATE FUNCTION segseq_inserters(relations regclass[]) RETURNS TABLE (role_id oid, grantee text)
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
COMMENT ON FUNCTION segseq_inserters IS 'segseq internal: the ordinary roles that may insert into these tables, also through views';

-- Taking the locks one by one would make the application's transactions the victims of deadlocks.
-- So each attempt gives up before anyone who waits for it looks for a deadlock, and lets go.
CREATE FUNCTION segseq_lock(relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lock_timeout constant text := current_setting('lock_timeout');
    patience constant interval := coalesce(nullif(lock_timeout::interval, '0'), '30 s');
    budget   constant interval := least(current_setting('deadlock_timeout')::interval / 2, patience, '500 ms');
    give_up  constant timestamptz := clock_timestamp() + patience;
    deadline timestamptz;
    left_ms  integer;
    next     record;
BEGIN
    LOOP
        deadline := clock_timestamp() + budget;
        BEGIN
            -- Parents before children and tables before sequences, as an insert takes them.
            FOR next IN
                SELECT oid::regclass AS relation, relkind, relowner::regrole AS owner FROM pg_class
                WHERE oid = ANY (relations::oid[]) ORDER BY relkind = 'S', relispartition, oid
            LOOP
                left_ms := extract(epoch FROM deadline - clock_timestamp()) * 1000;
                PERFORM set_config('lock_timeout', greatest(left_ms, 1)::text, true);
                EXECUTE CASE WHEN next.relkind IN ('r', 'p')
                    THEN format('LOCK TABLE ONLY %s%s', next.relation, CASE WHEN left_ms < 1 THEN ' NOWAIT' END)
                    -- LOCK refuses sequences and foreign tables. This changes nothing, under the same lock.
                    ELSE format('ALTER TABLE %s OWNER TO %s', next.relation, next.owner) END;
            END LOOP;
            PERFORM set_config('lock_timeout', lock_timeout, true);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() >= give_up THEN
                RAISE lock_not_available USING
                    MESSAGE = format('could not lock %s', next.relation),
                    DETAIL = coalesce((
                        SELECT 'It is in use by process ' || @extschema@.segseq_list(array_agg(DISTINCT pid::text)) || '.'
                        FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
                        WHERE l.relation = next.relation AND granted AND pid <> pg_backend_pid()),
                        'Other transactions kept using it.'),
                    HINT = 'Try again after long transactions have ended, or raise lock_timeout.';
            END IF;
        END;
        PERFORM pg_sleep_for(budget * (0.1 + random() / 2));
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_lock IS 'segseq internal: locks tables and sequences exclusively, without causing a deadlock';
