-- Where replacing a native sequence would repeat values, or stop inserts.

-- Hibernate gives unrelated tables an increment of 50, so from there on only tables with the same
-- columns count as stripes of each other. "together" says that all of "natives" become one sequence.
CREATE FUNCTION segseq_internal.other_stripes(natives regclass[], together boolean) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    increments constant bigint[] := ARRAY(SELECT DISTINCT seqincrement FROM unnest(natives) id JOIN pg_sequence ON seqrelid = id WHERE seqincrement > 1);
BEGIN
    IF increments = '{}' THEN
        RETURN '{}';
    END IF;
    RETURN (
        WITH stripes AS MATERIALIZED (
            SELECT seqrelid, seqincrement, c.oid::regclass AS relation, seqrelid IN (SELECT unnest(natives)::oid) AS is_given,
                   (CASE WHEN has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(s.relnamespace, 'USAGE')
                        THEN segseq_internal.native_next(seqrelid) ELSE seqstart END % seqincrement + seqincrement) % seqincrement AS stripe,
                   ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND seqincrement >= 50 AND NOT attisdropped ORDER BY 1) AS shape
            FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid
            JOIN pg_class c ON c.relpersistence <> 't' AND c.oid = coalesce(
                (SELECT refobjid FROM pg_depend WHERE classid = s.tableoid AND objid = seqrelid AND deptype = 'i'),
                (SELECT min(d.relation::oid) FROM segseq_internal.dependents_of(seqrelid) d WHERE is_default))
            WHERE seqincrement = ANY (increments)
        ), ends AS (
            SELECT *, min(ARRAY[stripe, relation::oid::bigint]) FILTER (WHERE NOT (together AND is_given)) OVER alike AS low,
                      max(ARRAY[stripe, relation::oid::bigint]) FILTER (WHERE NOT (together AND is_given)) OVER alike AS high
            FROM stripes WINDOW alike AS (PARTITION BY seqincrement, shape)
        )
        SELECT jsonb_object_agg(seqrelid, (CASE WHEN low[1] <> stripe THEN low ELSE high END)[2]::bigint::regclass)
        FROM ends WHERE is_given AND (low[1] <> stripe OR high[1] <> stripe));
END
$$;
COMMENT ON FUNCTION segseq_internal.other_stripes IS 'segseq internal: by the OID of each native sequence, a table that has another stripe of its increment';

CREATE FUNCTION segseq_internal.keeps_stripe(config increment_config, native segseq_internal.native) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN config.node_total = native.increment AND config.servers IS NULL AND config.layout IS NULL AND NOT config.routable
        AND ((native.next - segseq_internal.stripe_node(config)) % native.increment = 0) IS TRUE;
END
$$;
COMMENT ON FUNCTION segseq_internal.keeps_stripe IS 'segseq internal: whether a sequence gives this database the very stripe of a native one';

CREATE FUNCTION segseq_internal.without_comments(code text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN regexp_replace(code, $re$('[^'\n]*')|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$re$, $re$\1 $re$, 'g');
END
$$;
COMMENT ON FUNCTION segseq_internal.without_comments IS 'segseq internal: the text of a function without its comments';

-- PostgreSQL records no dependency on what the text of a function names. A sequence can stand at the
-- start of a string, or after FROM or SEQUENCE. "schema" is NULL where the text gives none.
CREATE FUNCTION segseq_internal.names_in(code text) RETURNS TABLE (schema text, name text)
LANGUAGE plpgsql IMMUTABLE STRICT ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    identifier constant text := $re$(?:"(?:[^"\n]|"")+"|(?:[a-z_]|[^\x01-\x7f])(?:[\w$]|[^\x01-\x7f])*)$re$;
    parts      text[];
BEGIN
    FOR parts IN
        SELECT DISTINCT parse_ident(m[1])
        FROM regexp_matches(code, format($re$(?:'|\m(?:from|sequence)\s+)((?:%1$s\.)?%1$s)$re$, identifier), 'gi') m
    LOOP
        schema := parts[cardinality(parts) - 1];
        name := parts[cardinality(parts)];
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.names_in IS 'segseq internal: what could be the names of sequences in the text of a function';

CREATE FUNCTION segseq_internal.require_replaceable(
    config increment_config, relations regclass[], column_name text, natives segseq_internal.native[], other_stripes jsonb)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    field   constant text := format($re$new\s*\.\s*"?%s"?(?![\w$])$re$, regexp_replace(column_name, '([^[:alnum:]_])', $re$\\\1$re$, 'g'));
    assigns constant text := format($re$%1$s\s*:=|(?:;|\m(?:begin|then|else|loop))\s*%1$s\s*=|\minto\s+(?:strict\s+)?%1$s$re$, field);
    keep    constant text := 'seg_lend gives each database its own block of values, and keeps native sequences. To attach all the same, first run: ';
    native  segseq_internal.native;
    problem text;
    caller  record;
BEGIN
    FOREACH native IN ARRAY natives LOOP
        problem := CASE
            WHEN native.increment < 0 THEN 'descends, and the new one would ascend through values that it has given'
            WHEN native.next < 0 THEN 'gives negative values now, and the new one has none'
            WHEN native.cycles AND native.maximum < segseq_internal.type_limit(native.type)
                THEN format('starts again after %s, and the new one never does', native.maximum)
            WHEN other_stripes ? native.id::oid::text AND NOT segseq_internal.keeps_stripe(config, native)
                THEN format('has increment %s, and table %s has another stripe of it. Both tables would get the same IDs',
                    native.increment, other_stripes ->> native.id::oid::text)
        END;
        IF problem IS NOT NULL THEN
            PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'object_not_in_prerequisite_state',
                format('Its old sequence %s %s.', native.id, problem),
                CASE WHEN other_stripes ? native.id::oid::text THEN format(
                    'Attach both tables together as one family, or keep the stripe with node_total => %s and segseq.node_id = %s. ',
                    native.increment, ((native.next - 1) % native.increment + native.increment) % native.increment + 1) ELSE '' END
                || keep || format('ALTER SEQUENCE %s INCREMENT 1 NO MINVALUE NO MAXVALUE NO CYCLE START 1 RESTART %s;', native.id,
                    least(greatest(native.next, CASE WHEN native.increment < 0 THEN native.start::numeric + 1 END, 1), segseq_internal.type_limit(native.type))));
        END IF;
    END LOOP;

    FOR caller IN
        SELECT t.tgname, t.tgrelid::regclass AS relation, t.tgtype & 7 = 7 AS is_before_insert,
               segseq_internal.without_comments(p.prosrc) AS code,
               ' ''' || array_to_string(segseq_internal.trigger_arguments(t.tgargs), ' ''') AS arguments
        FROM unnest(relations) relation JOIN pg_trigger t ON t.tgrelid = relation JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE NOT t.tgisinternal AND t.tgenabled IN ('O', 'A') AND (p.prosrc ~* $re$\m(next|curr|set)val\M$re$ OR p.proname = 'autoinc')
        ORDER BY t.tgparentid <> 0, t.oid
    LOOP
        IF caller.is_before_insert AND caller.code ~* $re$\mnextval\M$re$ AND caller.code ~* assigns
            OR natives <> '{}' AND caller.code ~* format($re$pg_get_serial_sequence\s*\([^;]*'%s'$re$, regexp_replace(column_name, '\W', '.', 'g'))
                AND caller.code ~* format($re$pg_get_serial_sequence\s*\([^;,]*(tg_|\m%s\M)$re$,
                    (SELECT regexp_replace(relname, '\W', '.', 'g') FROM pg_class WHERE oid = caller.relation))
            OR EXISTS (
                SELECT FROM segseq_internal.names_in(caller.code || caller.arguments) named
                JOIN unnest(natives) n ON n.name = named.name AND n.schema = coalesce(named.schema, n.schema))
        THEN
            PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'object_not_in_prerequisite_state',
                format('Trigger %I on %s calls the native sequence of column "%s". It would fail, or replace the new IDs.',
                    caller.tgname, caller.relation, column_name),
                'Take that call out of the trigger''s function, or use seg_lend, which keeps native sequences. To attach all the same, first run: '
                    || format('ALTER TABLE %s DISABLE TRIGGER %I;', caller.relation, caller.tgname));
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_replaceable IS 'segseq internal: fails if a column cannot do without its native sequence';

-- Lowering max_value discards the values in memory, so the mark must fit too.
CREATE FUNCTION segseq_internal.require_room(config increment_config, columns segseq_internal.table_column[], highest numeric) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fits   constant bigint := (SELECT min(segseq_internal.column_limit(relation, column_name)) FROM unnest(columns));
    lowest constant numeric := greatest(highest + 1, CASE WHEN fits < config.max_value THEN config.start_value END);
BEGIN
    IF lowest > fits THEN
        PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'sequence_generator_limit_exceeded',
            format('The next ID would be at least %s, but column "%s" holds at most %s.', lowest, min(column_name), fits),
            'Change its type to bigint, or renumber the highest rows.')
        FROM unnest(columns) WHERE lowest > segseq_internal.column_limit(relation, column_name);
    END IF;
    RETURN fits;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_room IS 'segseq internal: the last value that fits all these columns; fails if the next ID would not';
