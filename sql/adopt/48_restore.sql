-- The native sequences that detaching gives back.

CREATE TYPE segseq_internal.noted_column AS (relation regclass, column_name text, facts jsonb);
COMMENT ON TYPE segseq_internal.noted_column IS 'segseq internal: a column that draws, with what it had before it was attached';

-- A note names its column as it was called then. A column that has been renamed is found by its OID. A restore
-- changes that too, and then the oldest column without a note is taken for the one that had the native sequence.
CREATE FUNCTION segseq_internal.with_notes(sequence_name text, columns segseq_internal.table_column[]) RETURNS segseq_internal.noted_column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    noted segseq_internal.noted_column[] := ARRAY(
        SELECT (relation, column_name, segseq_internal.noted(sequence_name, 'column', segseq_internal.place(relation, column_name)))::segseq_internal.noted_column
        FROM unnest(columns) ORDER BY relation, column_name);
    lost  jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM unnest(noted) WHERE facts IS NULL) THEN
        RETURN noted;
    END IF;
    SELECT jsonb_object_agg(facts ->> 'oid', facts) INTO lost FROM segseq_internal.notes n
    WHERE n.name = sequence_name AND n.kind = 'column' AND n.facts ? 'oid' AND NOT EXISTS (SELECT FROM segseq_internal.column_at(n.place));
    noted := ARRAY(
        SELECT (relation, column_name, coalesce(facts,
            lost -> (SELECT attrelid || '.' || attnum FROM pg_attribute WHERE attrelid = relation AND attname = column_name)))::segseq_internal.noted_column
        FROM unnest(noted));
    IF NOT EXISTS (SELECT FROM unnest(noted) WHERE facts IS NOT NULL) THEN
        noted[1].facts := (
            SELECT value FROM jsonb_each(lost) WHERE value ? 'native' ORDER BY (value -> 'is_owner')::boolean DESC NULLS LAST, key LIMIT 1);
    END IF;
    RETURN noted;
END
$$;
COMMENT ON FUNCTION segseq_internal.with_notes IS 'segseq internal: these columns of a sequence, each with its note';

CREATE FUNCTION segseq_internal.relation_named(schema text, name text) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT oid FROM pg_class WHERE relname = $2::name AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1::name));
END
$$;
COMMENT ON FUNCTION segseq_internal.relation_named IS 'segseq internal: the relation of this exact name, if there is one';

-- Attaching leaves a sequence that other objects need. An identity's sequence is never such a one.
CREATE FUNCTION segseq_internal.left_native(noted jsonb) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id constant oid := segseq_internal.relation_named(noted ->> 'schema', noted ->> 'name');
BEGIN
    RETURN (
        SELECT oid FROM pg_class WHERE oid = id AND relkind = 'S' AND pg_has_role(relowner, 'USAGE') AND noted ->> 'identity' IS NULL
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = id AND deptype = 'i'));
END
$$;
COMMENT ON FUNCTION segseq_internal.left_native IS 'segseq internal: the old sequence of a note, if it still exists and the caller may change it';

CREATE FUNCTION segseq_internal.restore_grants(native regclass, grants jsonb) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role  constant text := current_setting('role');
    owner constant text := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = native);
    next  record;
BEGIN
    IF grants = segseq_internal.grants_on(native) THEN
        RETURN;
    END IF;
    -- Default privileges may have granted more than the old sequence had.
    EXECUTE format('REVOKE ALL ON SEQUENCE %s FROM %s CASCADE', native, (
        SELECT string_agg(DISTINCT quote_ident(coalesce(nullif(g ->> 'grantee', ''), owner)), ', ') FROM jsonb_array_elements(segseq_internal.grants_on(native)) g));
    FOR next IN
        SELECT g.grantor, format('GRANT %s ON SEQUENCE %s TO %I%s', string_agg(privilege, ', '), native,
                   coalesce(nullif(grantee, ''), owner), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS statement
        FROM ROWS FROM (jsonb_to_recordset(grants) AS (grantor text, grantee text, privilege text, is_grantable boolean)) WITH ORDINALITY g
        WHERE privilege IN ('SELECT', 'UPDATE', 'USAGE') AND (grantee IN ('', 'public') OR to_regrole(quote_ident(grantee)) IS NOT NULL)
        GROUP BY g.grantor, grantee, is_grantable ORDER BY min(ordinality)
    LOOP
        IF next.grantor <> '' THEN
            -- A grant is recorded under the role that makes it. If the caller cannot be that role, the owner grants.
            BEGIN
                PERFORM set_config('role', next.grantor, true);
                EXECUTE next.statement;
                PERFORM set_config('role', role, true);
                CONTINUE;
            EXCEPTION WHEN insufficient_privilege OR invalid_parameter_value OR invalid_grant_operation THEN
            END;
        END IF;
        EXECUTE next.statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.restore_grants IS 'segseq internal: gives a new sequence exactly the grants that were noted';

-- "native" is the old sequence, as far as it is known. Its values keep the stripe and the slots of ours.
CREATE FUNCTION segseq_internal.numbered(
    config increment_config, native segseq_internal.native, columns segseq_internal.noted_column[], above numeric, exact boolean)
RETURNS segseq_internal.native
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width   constant bigint := CASE WHEN config.routable THEN config.table_total ELSE 1 END;
    nodes   constant bigint := CASE WHEN config.layout IS NULL AND config.servers IS NULL THEN config.node_total ELSE 1 END;
    lowered constant jsonb := segseq_internal.noted(config.table_name, 'limit');
    -- The limit that a user set, and not attaching.
    chosen  constant bigint := nullif(
        CASE WHEN (lowered -> 'to')::bigint = config.max_value THEN (lowered -> 'from')::bigint ELSE config.max_value END, 9223372036854775806);
    old_limit constant bigint := nullif(native.maximum, segseq_internal.type_limit(native.type));
    stripe  numeric := 0;
    fits    bigint;
    widened boolean;
BEGIN
    IF nodes > 1 THEN
        stripe := segseq_internal.stripe_node(config);
        IF (stripe BETWEEN 1 AND nodes) IS NOT TRUE THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot detach sequence "%s"', config.table_name),
                DETAIL = format('It has %s stripes, but segseq.node_id is %s.', nodes, coalesce(stripe::text, 'not set'));
        END IF;
        stripe := stripe * width;
    END IF;
    IF exact AND nodes = 1 THEN
        -- Hibernate uses the values below each one that it draws, too.
        stripe := native.next;
        above := above + native.increment - 1;
    ELSE
        native.increment := width * nodes;
    END IF;
    native.next := above + 1 + ((stripe - above - 1) % native.increment + native.increment) % native.increment;

    SELECT max(now), bool_or(now > (facts -> 'fits')::bigint) INTO fits, widened
    FROM unnest(columns), segseq_internal.column_limit(relation, column_name) now;
    IF native.type IS NULL THEN
        -- A default written by hand may make do with more values than its column holds.
        fits := greatest(fits, config.max_value);
    END IF;
    IF native.type IS NULL OR widened AND fits > segseq_internal.type_limit(native.type)
        OR native.next > segseq_internal.type_limit(native.type) AND coalesce(fits, native.next) >= native.next
    THEN
        native.type := CASE WHEN fits <= 32767 THEN 'smallint' WHEN fits <= 2147483647 THEN 'integer' ELSE 'bigint' END;
    END IF;
    -- Without a limit of its own, a sequence grows with ALTER SEQUENCE ... AS bigint.
    native.maximum := greatest(least(segseq_internal.type_limit(native.type) - (width - 1), CASE
        WHEN NOT exact THEN chosen - (width - 1)
        WHEN native.next <= old_limit THEN old_limit
        ELSE chosen END), 2);
    IF NOT exact THEN
        native.minimum := 1;
        native.cycles := false;
        native.start := least(native.next, native.maximum);
    ELSIF nodes > 1 THEN
        native.start := least(native.start + ((stripe - native.start) % nodes + nodes) % nodes, native.maximum);
    END IF;
    native.next := greatest(native.next, native.minimum);
    RETURN native;
END
$$;
COMMENT ON FUNCTION segseq_internal.numbered IS 'segseq internal: the type, options and position of the native sequence that takes over from one of ours';

-- A sequence that several schemas share must outlive each of them.
CREATE FUNCTION segseq_internal.placed(
    config increment_config, native segseq_internal.native, columns segseq_internal.noted_column[], owning segseq_internal.noted_column, exact boolean)
RETURNS segseq_internal.native
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home   constant text := (SELECT nspname FROM pg_namespace n JOIN pg_extension e ON e.extnamespace = n.oid WHERE extname = 'segseq');
    -- Even without a note, a name that seg_attach_all gave tells that of the old sequence.
    known  constant text := coalesce(native.name, substring(config.table_name FROM '^[^.]+[.](.+_seq)$'));
    stem   text := coalesce(known, rtrim(config.table_name, '_') || '_' || config.column_name);
    suffix constant text := CASE WHEN known IS NULL THEN '_seq' ELSE '' END;
    tables record;
BEGIN
    SELECT (array_agg(nspname ORDER BY rank))[1]::text AS schema, (array_agg(pg_get_userbyid(relowner) ORDER BY rank))[1]::text AS owner,
           array_agg(DISTINCT nspname::text) FILTER (WHERE relpersistence <> 't') AS schemas
    INTO tables
    FROM unnest(columns) c, LATERAL (SELECT * FROM pg_class WHERE oid = c.relation OFFSET 0) t
    JOIN pg_namespace n ON n.oid = t.relnamespace,
    LATERAL (SELECT ((c.relation = owning.relation) IS NOT TRUE, relpersistence = 't', c.relation)) ranks (rank);

    IF owning.relation IS NOT NULL OR (SELECT pg_has_role(oid, 'USAGE') FROM pg_roles WHERE rolname = native.owner) IS NOT TRUE THEN
        native.owner := coalesce(tables.owner, current_user);
    END IF;
    IF owning.relation IS NOT NULL THEN
        native.schema := tables.schema;
    ELSIF (SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = native.schema) IS NOT TRUE
        OR NOT exact AND cardinality(tables.schemas) > 1 AND native.schema = ANY (tables.schemas)
    THEN
        native.schema := CASE WHEN cardinality(tables.schemas) > 1 AND has_schema_privilege(home, 'CREATE') THEN home
            ELSE coalesce(tables.schema, home) END;
        IF cardinality(tables.schemas) > 1 AND native.schema <> home THEN
            RAISE WARNING 'the tables of several schemas will draw from a sequence in schema "%"', native.schema
                USING HINT = 'Move the sequence with ALTER SEQUENCE ... SET SCHEMA before you drop that schema.';
        END IF;
    END IF;
    FOR attempt IN 0 .. 2147483646 LOOP
        WHILE octet_length(concat(stem, suffix, nullif(attempt, 0))) > 63 LOOP
            stem := left(stem, -1);
        END LOOP;
        native.name := concat(stem, suffix, nullif(attempt, 0));
        EXIT WHEN segseq_internal.relation_named(native.schema, native.name) IS NULL;
    END LOOP;
    RETURN native;
END
$$;
COMMENT ON FUNCTION segseq_internal.placed IS 'segseq internal: the schema, the owner and a free name for a native sequence';

-- "owning" is the column that will own the sequence, if any. With native.identity, it becomes an identity column.
CREATE FUNCTION segseq_internal.restore_native(
    config increment_config, native segseq_internal.native, columns segseq_internal.noted_column[], owning segseq_internal.noted_column, exact boolean)
RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id      regclass := segseq_internal.left_native(to_jsonb(native));
    present constant segseq_internal.native := segseq_internal.describe_native(id);
    options constant text := format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s CYCLE',
        native.increment, native.minimum, native.maximum, native.start, coalesce(native.cache, 1), CASE WHEN NOT native.cycles THEN 'NO' END);
    is_new  boolean;
    is_done boolean := true;
BEGIN
    IF (present.minimum, present.maximum) <> (0, 1) THEN
        -- Others still draw from it, so it may only move forward.
        IF present.increment = native.increment AND native.next <= present.maximum AND (native.next - present.next) % native.increment = 0
            AND NOT present.cycles AND (exact OR present.owned_by IS NULL)
        THEN
            EXECUTE format('ALTER SEQUENCE %s RESTART %s', id, least(greatest(native.next, present.next), present.maximum));
            PERFORM setval(id, present.maximum) WHERE present.next > present.maximum;
            RETURN id;
        END IF;
        id := NULL;
    END IF;
    is_new := id IS NULL;
    IF is_new THEN
        native := segseq_internal.placed(config, native, columns, owning, exact);
        IF native.identity IS NULL THEN
            EXECUTE format('CREATE SEQUENCE %I.%I AS %s %s', native.schema, native.name, native.type, options);
        ELSE
            -- An identity begins with the type of its column, which the options may not fit.
            is_done := (SELECT atttypid = native.type FROM pg_attribute WHERE attrelid = owning.relation AND attname = owning.column_name);
            EXECUTE format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %I.%I %s)', owning.relation, owning.column_name,
                CASE native.identity WHEN 'always' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, native.schema, native.name, CASE WHEN is_done THEN options END);
        END IF;
        id := segseq_internal.relation_named(native.schema, native.name);
    END IF;
    -- In a lent schema, an event trigger has moved the new sequence into the block, which its next value may lie outside.
    IF NOT (is_new AND is_done) OR (SELECT (seqmin, seqmax) <> (native.minimum, native.maximum) FROM pg_sequence WHERE seqrelid = id) THEN
        -- RESTART makes the sequence's storage new, so that a rollback undoes the setval too.
        EXECUTE format('ALTER SEQUENCE %s AS %s %s RESTART', id, native.type, options);
    END IF;
    PERFORM setval(id, least(native.next, native.maximum)::bigint, native.next > native.maximum);
    IF is_new THEN
        IF current_setting('server_version_num')::integer >= 150000 AND native.is_unlogged <> (SELECT relpersistence = 'u' FROM pg_class WHERE oid = id) THEN
            EXECUTE format('ALTER SEQUENCE %s SET %s', id, CASE WHEN native.is_unlogged THEN 'UNLOGGED' ELSE 'LOGGED' END);
        END IF;
        IF native.identity IS NULL AND native.owner <> current_user THEN
            EXECUTE format('ALTER SEQUENCE %s OWNER TO %I', id, native.owner);
        END IF;
        PERFORM segseq_internal.restore_grants(id, native.grants);
        IF native.comment IS NOT NULL THEN
            EXECUTE format('COMMENT ON SEQUENCE %s IS %L', id, native.comment);
        END IF;
    END IF;
    IF native.identity IS NULL AND (
        SELECT s.relnamespace = t.relnamespace AND s.relowner = t.relowner AND pg_has_role(t.relowner, 'USAGE')
        FROM pg_class s, pg_class t WHERE s.oid = id AND t.oid = owning.relation)
    THEN
        EXECUTE format('ALTER SEQUENCE %s OWNED BY %s.%I', id, owning.relation, owning.column_name);
    END IF;
    RETURN id;
END
$$;
COMMENT ON FUNCTION segseq_internal.restore_native IS 'segseq internal: creates a native sequence, or brings back the one that attaching had to leave';
