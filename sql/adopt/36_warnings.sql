-- What attaching changes without refusing. Nothing may change in silence.

-- A restart skips the two ranges in memory. With this step, that is a quarter of a partition at most.
CREATE FUNCTION segseq_internal.step_for_partitions(config increment_config, columns segseq_internal.table_column[]) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT greatest(least(coalesce(floor(min(bounds[2]::numeric - bounds[1]::numeric) / 8 / config.node_total
            / CASE WHEN config.routable THEN config.table_total ELSE 1 END), config.offset_value), 2147483647), 1)
        FROM unnest(columns) c
        JOIN pg_partitioned_table p ON p.partrelid = c.relation AND p.partstrat = 'r'
        JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = p.partattrs[0] AND a.attname = c.column_name
        LEFT JOIN pg_inherits i ON i.inhparent = p.partrelid
        LEFT JOIN pg_class child ON child.oid = i.inhrelid
        LEFT JOIN regexp_match(pg_get_expr(child.relpartbound, 0), $re$FROM \('?(-?\d+)'?[,)].* TO \('?(-?\d+)'?[,)]$re$) bounds ON true
        WHERE config.layout IS NULL HAVING count(*) > 0);
END
$$;
COMMENT ON FUNCTION segseq_internal.step_for_partitions IS 'segseq internal: the largest step that suits partitions by ranges of the ID; NULL without such';

CREATE FUNCTION segseq_internal.warn_of_changes(
    config increment_config, columns segseq_internal.table_column[], natives segseq_internal.native[], highest_row numeric, fits bigint)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last     constant numeric := least(fits, config.max_value);
    step     constant bigint := segseq_internal.step_for_partitions(config, columns);
    position numeric;
    native   segseq_internal.native;
    wider    text[];
BEGIN
    IF fits < config.max_value THEN
        SELECT array_agg(segseq_internal.place(relation, column_name) ORDER BY relation, column_name) INTO wider
        FROM (SELECT * FROM unnest(columns) UNION SELECT * FROM segseq_internal.drawing_columns(config.table_name) WHERE config.id IS NOT NULL) c
        WHERE segseq_internal.column_limit(relation, column_name) > fits;
    END IF;
    IF wider IS NOT NULL THEN
        RAISE WARNING 'sequence "%" will end at %, also for %', config.table_name, fits, segseq_internal.list(wider) USING
            DETAIL = 'Another of its columns holds no more.', HINT = 'The limit goes when you widen that column.';
    END IF;
    FOREACH native IN ARRAY natives LOOP
        position := greatest(position, native.next, config.start_value);
        IF native.increment > 1 AND NOT segseq_internal.keeps_stripe(config, native) THEN
            RAISE WARNING 'sequence % has increment %, which "%" does not keep', native.id, native.increment, config.table_name USING
                DETAIL = 'If other databases have the other stripes, or clients use the values between two draws, IDs will repeat.',
                HINT = format('For stripes, use a sequence with node_total => %s. seg_lend keeps any increment.', native.increment);
        END IF;
        IF native.maximum < last THEN
            RAISE WARNING 'sequence % ends at %, but "%" goes on to %', native.id, native.maximum, config.table_name, last
                USING HINT = 'To keep the limit, run: ' || segseq_internal.update_sql(config.table_name, 'max_value = ' || native.maximum);
        END IF;
        IF native.cycles THEN
            RAISE WARNING 'sequence % starts again after its last value, but "%" fails there', native.id, config.table_name;
        END IF;
    END LOOP;
    IF highest_row - position > least((last - position) / 2, 1000000) THEN
        RAISE WARNING 'sequence "%" skips from % to %, because a row has ID %', config.table_name, position, highest_row + 1, highest_row USING
            DETAIL = format('That leaves %s values.', last - highest_row),
            HINT = 'If that row is a placeholder, renumber it before you attach.';
    END IF;
    IF greatest(config.max_offset, config.offset_value) > step THEN
        RAISE WARNING 'a restart can make sequence "%" skip beyond the partitions that exist', config.table_name USING
            DETAIL = format('The table is partitioned by ranges of its ID, and a restart skips up to %s values.',
                2::bigint * greatest(config.max_offset, config.offset_value)),
            HINT = segseq_internal.update_sql(config.table_name, format('max_offset = %s, offset_value = %s', step, least(step, config.offset_value)));
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_changes IS 'segseq internal: warns where a sequence will count otherwise than the native ones did';

-- "columns" are about to lose their defaults, so those do not count as callers.
CREATE FUNCTION segseq_internal.warn_of_callers(columns segseq_internal.table_column[], natives segseq_internal.native[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off SET enable_seqscan = on AS $$
DECLARE
    first_user_oid constant oid := 16384;
    indirect constant text := $re$\m(?:lastval|pg_get_serial_sequence)\M$re$;
    in_tree  constant text := format(':funcid (%s|%s|%s) ', 'lastval'::regproc::oid, 'pg_get_serial_sequence'::regproc::oid, 'regclass'::regproc::oid);
    always   text[];
    caller   record;
BEGIN
    IF natives = '{}' THEN
        RETURN;
    END IF;
    SELECT coalesce(array_agg(owned_by ORDER BY owned_by) FILTER (WHERE identity = 'always'), '{}') INTO always
    FROM unnest(natives) HAVING count(identity) > 0;
    RAISE NOTICE 'replacing native sequence %', segseq_internal.list(ARRAY(SELECT format('%I.%I', schema, name) FROM unnest(natives) ORDER BY schema, name)) USING
        DETAIL = 'currval, lastval, setval and pg_get_serial_sequence no longer reach the IDs, and TRUNCATE ... RESTART IDENTITY does not restart them.'
            || CASE WHEN always IS NULL THEN '' ELSE ' An identity column becomes a column with a default: OVERRIDING USER VALUE stores the '
                'user''s value, and a copy made with LIKE shares the sequence or has none.' END,
        HINT = 'Use INSERT ... RETURNING, seg_currval and seg_setval.';
    IF always <> '{}' THEN
        RAISE WARNING 'explicit IDs are no longer refused in %', segseq_internal.list(always) USING
            DETAIL = 'GENERATED ALWAYS refused them, and a default cannot.',
            HINT = 'To refuse them, grant INSERT and UPDATE on the other columns only.';
    END IF;

    FOR caller IN
        WITH texts (object, code) AS MATERIALIZED (
            SELECT pg_describe_object(tableoid, oid, 0), segseq_internal.without_comments(code)
            FROM (
                SELECT tableoid, oid, CASE WHEN prosqlbody IS NULL THEN prosrc ELSE pg_get_function_sqlbody(oid) END FROM pg_proc
                WHERE oid >= first_user_oid AND NOT pg_is_other_temp_schema(pronamespace) AND oid NOT IN (
                    SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid >= first_user_oid AND deptype = 'e')
                UNION ALL
                SELECT tableoid, oid, pg_get_ruledef(oid) FROM pg_rewrite WHERE oid >= first_user_oid AND ev_action::text ~ in_tree
                UNION ALL
                SELECT tableoid, oid, pg_get_expr(adbin, adrelid) FROM pg_attrdef d
                WHERE adbin::text ~ in_tree AND (adrelid, (SELECT attname::text FROM pg_attribute WHERE attrelid = adrelid AND attnum = adnum))
                    NOT IN (SELECT relation::oid, column_name COLLATE "C" FROM unnest(columns))
                OFFSET 0
            ) objects (tableoid, oid, code)
            WHERE code ~* '(next|curr|set|last_?)val|sequence'
        )
        SELECT object, array_agg(DISTINCT used) AS used FROM (
            SELECT object, lower(m[1]) FROM texts, regexp_matches(code, indirect, 'gi') m
            UNION ALL
            SELECT object, format('%I.%I', n.schema, n.name)
            FROM (SELECT object, named.* FROM texts, segseq_internal.names_in(code) named OFFSET 0) named
            JOIN unnest(natives) n ON n.name = named.name AND n.schema = coalesce(named.schema, n.schema)
        ) uses (object, used)
        GROUP BY object ORDER BY object
    LOOP
        RAISE WARNING '% uses %', caller.object, segseq_internal.list(caller.used) USING
            DETAIL = 'For an attached column, that now fails, gives NULL, or gives the ID of another table.',
            HINT = 'Use INSERT ... RETURNING, seg_nextval, seg_currval or seg_setval there.';
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_callers IS 'segseq internal: warns of the statements and functions that rely on native sequences';

-- What seg_attach overrides, and seg_attach_all leaves alone.
CREATE FUNCTION segseq_internal.warn_of_defaults(relations regclass[], named regclass[], column_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    theirs constant regclass[] := segseq_internal.native_sequences(named, column_name);
    found  record;
BEGIN
    SELECT array_agg(DISTINCT old) FILTER (WHERE natives = '{}' AND old ~ '[[:alnum:]_"][(]' AND old !~ '^[(]*(NULL|[0-9]+[)])::' AND is_whole IS NULL) AS untraced,
           array_agg(DISTINCT old) FILTER (WHERE NOT is_whole OR natives <> '{}' AND old ~ 'val[(]' AND is_whole IS NULL
               AND segseq_internal.native_call(old) IS NULL) AS computed,
           array_agg(relation::text ORDER BY relation) FILTER (WHERE relation <> ALL (named) AND NOT natives <@ theirs AND theirs <> '{}') AS relatives
    INTO found
    FROM unnest(relations) relation, segseq_internal.default_of(relation, column_name) old,
         segseq_internal.native_sequences(ARRAY[relation], column_name) natives,
         LATERAL (SELECT bool_and(c.is_whole) FROM segseq_internal.calls_in(old) c) calls (is_whole);
    -- PostgreSQL records no dependency on a sequence that a function uses, or that nextval names as text.
    IF found.untraced IS NOT NULL THEN
        RAISE WARNING USING
            MESSAGE = format('cannot tell which values the old default of column "%s" has handed out', column_name),
            DETAIL = format('It was %s. The sequence goes on above the rows that exist.', segseq_internal.list(found.untraced)),
            HINT = 'If higher IDs were deleted or rolled back, skip them with seg_setval.';
    END IF;
    IF found.computed IS NOT NULL THEN
        RAISE WARNING 'the old default of column "%" computed on the value, and the new one does not', column_name USING
            DETAIL = format('It was %s.', segseq_internal.list(found.computed)),
            HINT = 'To keep the computation, write it around seg_nextval in a default of your own.';
    END IF;
    IF found.relatives IS NOT NULL THEN
        RAISE WARNING 'attaching also replaces the separate sequence of %', segseq_internal.list(found.relatives) USING
            DETAIL = 'Parents, partitions and children are attached together, and all go on above the highest of their sequences.',
            HINT = 'seg_attach_all keeps separate sequences separate.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_defaults IS 'segseq internal: warns of old defaults that did more than draw from the table''s sequence';
