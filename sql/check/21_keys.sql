-- seg_check: foreign keys and native sequences that are about to run out.

CREATE FUNCTION segseq_internal.native_position(native regclass, OUT last_used numeric, OUT problem text)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
BEGIN
    IF has_sequence_privilege(native, 'SELECT') THEN
        EXECUTE format('SELECT last_value::numeric - CASE WHEN is_called THEN 0 ELSE $1 END FROM %s', native)
        INTO last_used USING (SELECT seqincrement FROM pg_sequence WHERE seqrelid = native);
    ELSIF has_sequence_privilege(native, 'USAGE') THEN
        last_used := pg_sequence_last_value(native);
    ELSE
        problem := 'permission denied';
        RETURN;
    END IF;
    -- Rolling back frees the lock. A database may have more sequences than a transaction can lock.
    RAISE SQLSTATE 'SEG00';
EXCEPTION
    WHEN SQLSTATE 'SEG00' THEN NULL;
    WHEN OTHERS THEN problem := SQLERRM;
END
$$;
COMMENT ON FUNCTION segseq_internal.native_position IS 'segseq internal: where a native sequence stands, or why it cannot be read';

-- A partition, or a child by inheritance, has its column's type from its parent.
CREATE FUNCTION segseq_internal.narrow_references()
RETURNS TABLE (key_table regclass, key_column text, relation regclass, column_name text, fits bigint)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE links AS MATERIALIZED (
        SELECT DISTINCT k.confrelid, pair.key, k.conrelid, pair.reference
        FROM pg_constraint k, unnest(k.confkey, k.conkey) pair (key, reference) WHERE k.contype = 'f'
    ), narrow AS (
        SELECT l.confrelid, l.key, l.conrelid, a.attname, fits
        FROM links l
        JOIN pg_attribute a ON a.attrelid = l.conrelid AND a.attnum = l.reference AND a.atttypid <> 'bigint'::regtype
        JOIN pg_class c ON c.oid = l.conrelid AND NOT c.relispartition
        CROSS JOIN segseq_internal.column_limit(a.attrelid, a.attname) fits
        WHERE fits < 9223372036854775806
        UNION
        -- The key may itself refer to another.
        SELECT l.confrelid, l.key, n.conrelid, n.attname, n.fits FROM narrow n JOIN links l ON (l.conrelid, l.reference) = (n.confrelid, n.key)
    )
    SELECT n.confrelid::regclass, a.attname::text COLLATE "default", n.conrelid::regclass, n.attname::text COLLATE "default", n.fits
    FROM narrow n JOIN pg_attribute a ON a.attrelid = n.confrelid AND a.attnum = n.key
    WHERE n.fits < segseq_internal.column_limit(a.attrelid, a.attname)
$$;
COMMENT ON FUNCTION segseq_internal.narrow_references IS 'segseq internal: the columns of foreign keys that hold less than the key that they refer to';

CREATE FUNCTION segseq_internal.check_keys() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH natives AS MATERIALIZED (
        SELECT s.*, s.seqrelid::regclass AS native, p.*, sign(s.seqincrement::numeric) AS direction
        FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
        CROSS JOIN LATERAL segseq_internal.native_position(s.seqrelid) p
        -- The second condition leaves out those that seg_attach has used up.
        WHERE NOT s.seqcycle AND (s.seqmin, s.seqmax) <> (0, 1) AND NOT pg_is_other_temp_schema(c.relnamespace)
    ), users AS MATERIALIZED (
        SELECT u.native, a.attrelid::regclass AS relation, a.attname::text COLLATE "default" AS column_name,
               segseq_internal.column_limit(a.attrelid, a.attname) AS fits
        FROM (
            SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
            UNION
            SELECT d.refobjid, e.adrelid, e.adnum FROM pg_depend d JOIN pg_attrdef e ON d.classid = e.tableoid AND d.objid = e.oid
            WHERE d.refclassid = 'pg_class'::regclass
        ) u (native, relation, attnum)
        JOIN pg_sequence s ON s.seqrelid = u.native
        JOIN pg_attribute a ON a.attrelid = u.relation AND a.attnum = u.attnum
    ), usage AS (
        SELECT n.*, c.relations, c.column_names, b.bound, l.last, b.bound - l.last > 1 AS by_column,
               -- A descending sequence is measured as its mirror image.
               (n.direction * n.last_used - b.origin) / nullif(l.last - b.origin, 0) AS share
        FROM natives n
        LEFT JOIN (
            SELECT native, min(fits) AS fits, array_agg(relation ORDER BY relation) AS relations, array_agg(column_name ORDER BY relation) AS column_names
            FROM users WHERE fits < 9223372036854775806 GROUP BY native
        ) c ON c.native = n.seqrelid
        CROSS JOIN LATERAL (SELECT least(n.direction * n.seqmin, n.direction * n.seqmax), greatest(n.direction * n.seqmin, n.direction * n.seqmax)) e (low, high)
        CROSS JOIN LATERAL (SELECT CASE WHEN e.high > 0 THEN greatest(e.low, 0) ELSE e.low END, e.high) b (origin, bound)
        CROSS JOIN LATERAL (SELECT least(b.bound, c.fits)) l (last)
    ), keys (name, relation, column_name, reached) AS (
        SELECT c.name, c.relation, c.column_name, s.next_value
        FROM @extschema@.seg_columns c JOIN @extschema@.seg_sequences s USING (name)
        WHERE c.source <> 'expression' AND NOT s.is_void
        UNION ALL
        SELECT n.native::text, u.relation, u.column_name, abs(n.last_used) FROM natives n JOIN users u ON u.native = n.seqrelid
    )
    SELECT 'warning', 'native_near_limit', native::text,
           format('The native sequence has used %s%% of the values up to %s, %s.', least(floor(100 * share), 100), direction * last,
               CASE WHEN by_column THEN 'which is all that fits in ' || segseq_internal.list(ARRAY(
                        SELECT format('%s.%I', relation, column_name) FROM unnest(relations, column_names) c (relation, column_name)))
                    ELSE 'its limit' END),
           -- A limit that somebody chose may be what keeps its values apart from another database's.
           CASE WHEN by_column OR bound IN (32767, 32768, 2147483647, 2147483648) AND seqtypid <> 'bigint'::regtype
               THEN segseq_internal.widen_sql(relations, column_names, format('ALTER SEQUENCE %s AS bigint;', native))
               ELSE segseq_internal.comment_sql(format('If no other sequence gives the values beyond, move the limit with ALTER SEQUENCE %s.', native)) END
    FROM usage
    -- block_low reports the end of a block.
    WHERE (share >= 0.8 OR direction * last_used > last) AND (by_column OR native NOT IN (SELECT sequence FROM @extschema@.seg_blocks))

    UNION ALL
    SELECT 'notice', 'native_not_checked', NULL,
           format('These native sequences were not checked: %s. The reason is: %s.', segseq_internal.list(array_agg(native::text ORDER BY native::text)), problem),
           CASE WHEN problem = 'permission denied'
               THEN format('GRANT SELECT ON SEQUENCE %s TO %I;', string_agg(native::text, ', ' ORDER BY native::text), current_user) END
    FROM usage
    -- No workload uses up a bigint.
    WHERE problem IS NOT NULL
      AND (last < 9223372036854775806 OR seqrelid IN (
          SELECT u.native FROM users u JOIN segseq_internal.narrow_references() r ON (r.key_table, r.key_column) = (u.relation, u.column_name)))
    GROUP BY problem

    UNION ALL
    SELECT 'warning', 'reference_too_narrow', k.name,
           format('%s.%I holds at most %s, but refers to %s.%I, whose IDs have reached %s.',
               r.relation, r.column_name, r.fits, min(r.key_table::oid)::regclass, min(r.key_column), max(k.reached)),
           rtrim(segseq_internal.widen_sql(ARRAY[r.relation], ARRAY[r.column_name], NULL), E'\n')
    FROM segseq_internal.narrow_references() r JOIN keys k ON (k.relation, k.column_name) = (r.key_table, r.key_column)
    WHERE k.reached >= 0.8 * r.fits
    GROUP BY k.name, r.relation, r.column_name, r.fits
$$;
COMMENT ON FUNCTION segseq_internal.check_keys IS 'segseq internal: finds foreign keys and native sequences near their limit';
