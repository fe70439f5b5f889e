-- Native sequences: which ones a schema has, how far they have come, and which blocks fit them.
--
-- The statistics of the catalogs are often from before a migration. The casts of classid keep the
-- planner from an index of pg_depend that would find the dependencies of all tables.

CREATE FUNCTION segseq_internal.sequence_label(schema oid, sequence regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
    RETURN (SELECT CASE WHEN relnamespace = schema THEN quote_ident(relname) ELSE sequence::text END FROM pg_class WHERE oid = sequence);
END
$$;
COMMENT ON FUNCTION segseq_internal.sequence_label IS 'segseq internal: the name of a sequence in the record of a schema';

CREATE FUNCTION segseq_internal.sequences_used_in(schema oid) RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT coalesce(array_agg(DISTINCT used.id::regclass), '{}')
    FROM pg_depend member
    CROSS JOIN LATERAL (
        SELECT member.objid
        UNION ALL
        SELECT unnest(ARRAY(
            SELECT refobjid FROM pg_depend
            WHERE classid = source.catalog AND objid = source.id AND refclassid::bigint = 'pg_class'::regclass::bigint))
        FROM (SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = member.objid
              UNION ALL
              SELECT 'pg_type'::regclass, atttypid FROM pg_attribute WHERE attrelid = member.objid AND attnum > 0 AND NOT atthasdef
        ) source (catalog, id)
    ) used (id)
    WHERE member.refclassid = 'pg_namespace'::regclass AND member.refobjid = schema
      AND member.classid::bigint = 'pg_class'::regclass::bigint AND (SELECT true FROM pg_sequence WHERE seqrelid = used.id)
$$;
COMMENT ON FUNCTION segseq_internal.sequences_used_in IS 'segseq internal: the sequences of a schema, and those that its columns draw from';

-- Clients such as Hibernate use the values between two draws, so an increment leaves a margin at both ends.
CREATE FUNCTION segseq_internal.lendable(schema oid, loan jsonb, candidates regclass[])
RETURNS TABLE (sequence regclass, label text, is_excluded boolean,
               first_value bigint, last_value bigint, place bigint, is_named boolean, is_copy boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    WITH natives AS MATERIALIZED (
        SELECT s.*, segseq_internal.sequence_label(schema, seqrelid) AS label,
               (SELECT relnamespace FROM pg_class WHERE oid = seqrelid) AS home
        FROM pg_sequence s
        WHERE seqrelid = ANY (candidates::oid[])
          -- seg_attach leaves a sequence that it cannot drop with these bounds, so that drawing from it fails.
          AND (seqmin, seqmax) <> (0, 1)
          AND NOT 'e' = ANY (ARRAY(SELECT deptype FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = seqrelid))
    ), blocks AS MATERIALIZED (
        SELECT home, b.*, b.lent_to <> segseq_internal.borrower(home) AS is_copy
        FROM (SELECT DISTINCT home FROM natives) homes, segseq_internal.blocks_in(segseq_internal.loan_of(home)) b
    )
    SELECT seqrelid::regclass, label, coalesce(loan -> 'exclude' ? label, false),
           b.first_value, b.last_value, b.place, b.sequences IS NOT NULL, b.is_copy
    FROM natives n
    LEFT JOIN LATERAL (
        SELECT * FROM blocks b
        WHERE b.home = n.home AND seqincrement > 0 AND NOT seqcycle
          AND seqmin::numeric - seqincrement + 1 >= b.first_value AND seqmax::numeric + seqincrement - 1 <= b.last_value
        ORDER BY coalesce(label = ANY (b.sequences), false) DESC, b.place DESC LIMIT 1
    ) b ON true
$$;
COMMENT ON FUNCTION segseq_internal.lendable IS 'segseq internal: those of some sequences that need a block, each with the block that it has';

CREATE FUNCTION segseq_internal.sequence_state(sequence regclass, OUT last_value bigint, OUT is_called boolean, OUT highest numeric)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_sequence_privilege(sequence, 'SELECT') THEN
        EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO last_value, is_called;
        highest := last_value::numeric - 1 + CASE WHEN is_called THEN (SELECT seqincrement FROM pg_sequence WHERE seqrelid = sequence) ELSE 0 END;
    END IF;
    -- Rolling back frees its lock. A large schema has too many to keep.
    RAISE SQLSTATE 'SEG00';
EXCEPTION WHEN SQLSTATE 'SEG00' OR undefined_table OR insufficient_privilege OR feature_not_supported THEN
END
$$;
COMMENT ON FUNCTION segseq_internal.sequence_state IS
    'segseq internal: where a sequence stands, and the highest value that its clients may have used; NULL if the caller cannot read it';

CREATE FUNCTION segseq_internal.columns_fed_by(sequence regclass, with_references boolean)
RETURNS TABLE (relation regclass, column_number integer)
LANGUAGE plpgsql STABLE ROWS 2
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE users AS MATERIALIZED (
        SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = sequence
    ), fed (relid, attnum) AS (
        SELECT refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = sequence AND refobjsubid > 0
        UNION
        SELECT d.* FROM users u, LATERAL (
            SELECT adrelid, adnum FROM pg_attrdef WHERE oid = u.objid AND u.classid = 'pg_attrdef'::regclass
            UNION ALL
            SELECT objid, objsubid FROM pg_depend
            WHERE refclassid = u.classid AND refobjid = u.objid AND u.classid = 'pg_type'::regclass AND objsubid > 0
            OFFSET 0) d
        UNION
        SELECT further.* FROM fed f, LATERAL (
            SELECT inhrelid, (SELECT child.attnum FROM pg_attribute parent JOIN pg_attribute child USING (attname)
                              WHERE (parent.attrelid, parent.attnum, child.attrelid) = (f.relid, f.attnum, inhrelid))
            FROM pg_inherits WHERE inhparent = f.relid
            UNION ALL
            SELECT conrelid, conkey[array_position(confkey, f.attnum::smallint)] FROM pg_constraint
            WHERE with_references AND confrelid = f.relid AND f.attnum = ANY (confkey) AND oid = ANY (ARRAY(
                SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = f.relid AND refobjsubid = f.attnum))
            OFFSET 0) further
    )
    SELECT relid::regclass, attnum FROM fed;
END
$$;
COMMENT ON FUNCTION segseq_internal.columns_fed_by IS
    'segseq internal: the columns that draw from a sequence, also in child tables, and if asked those whose foreign keys refer to them';

CREATE FUNCTION segseq_internal.obstacle(schema oid, sequence regclass, last_value numeric, is_named boolean) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    native record;
    fed    record;
    fits   numeric;
BEGIN
    SELECT * INTO native FROM pg_sequence JOIN pg_class ON oid = seqrelid WHERE seqrelid = sequence;
    fits := CASE native.seqtypid WHEN 'smallint'::regtype THEN 32767 WHEN 'integer'::regtype THEN 2147483647 END;
    CASE
        WHEN native.relnamespace <> schema THEN RETURN format('It lies in schema %s.', native.relnamespace::regnamespace);
        WHEN native.seqcycle THEN RETURN 'It cycles.';
        WHEN native.seqincrement < 0 THEN RETURN 'It descends.';
        WHEN NOT pg_has_role(native.relowner, 'USAGE') THEN RETURN format('Only its owner, %s, can change it.', native.relowner::regrole);
        WHEN fits < last_value THEN RETURN format('Its type, %s, holds at most %s.', native.seqtypid::regtype, fits);
        ELSE
    END CASE;
    FOR fed IN SELECT * FROM segseq_internal.columns_fed_by(sequence, true) ORDER BY 1, 2 LOOP
        SELECT attname, atttypmod, (SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)) AS expression
        INTO native FROM pg_attribute WHERE attrelid = fed.relation AND attnum = fed.column_number;
        fits := segseq_internal.column_limit(fed.relation, native.attname);
        IF fits < last_value THEN
            RETURN format('Column %s.%I holds at most %s.', fed.relation, native.attname, fits);
        -- lpad cuts a long number short without an error, so that values repeat.
        ELSIF fits IS NULL AND NOT is_named AND (native.atttypmod <> -1 OR native.expression ~ '(pad|to_char)[(]') THEN
            RETURN format('Column %s.%I gives its values a fixed width, which may be too small.', fed.relation, native.attname);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.obstacle IS 'segseq internal: why a sequence cannot be lent a block with this end; NULL if it can';

CREATE FUNCTION segseq_internal.highest_held(sequence regclass, first_value bigint, last_value bigint) RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT max(segseq_internal.highest(relation, column_name, first_value, last_value))
        FROM segseq_internal.columns_fed_by(sequence, false),
             LATERAL (SELECT attname::text FROM pg_attribute WHERE attrelid = relation AND attnum = column_number OFFSET 0) a (column_name)
        WHERE CASE WHEN (SELECT relkind FROM pg_class WHERE oid = relation) = 'r' AND pg_relation_size(relation) > 0
                   THEN segseq_internal.column_limit(relation, column_name) IS NOT NULL END);
END
$$;
COMMENT ON FUNCTION segseq_internal.highest_held IS 'segseq internal: the highest ID of a block in the tables that draw from a sequence';
