-- seg_detach: back to a native sequence.

-- Its values keep the stripe and the slots of the sequence that it replaces.
CREATE FUNCTION segseq_internal.create_native(config increment_config, relations regclass[], above numeric) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width     constant bigint := CASE WHEN config.routable THEN config.table_total ELSE 1 END;
    nodes     constant bigint := CASE WHEN config.layout IS NULL AND config.servers IS NULL THEN config.node_total ELSE 1 END;
    node      constant bigint := CASE WHEN nodes > 1 THEN segseq_internal.stripe_node(config) ELSE 0 END;
    increment constant bigint := width * nodes;
    start     constant numeric := above + 1 + ((node * width - above - 1) % increment + increment) % increment;
    last      constant bigint := config.max_value - (width - 1);
    stem      constant text := rtrim(config.table_name, '_') || '_' || config.column_name;
    home      record;
    native    text;
    grantees  text;
BEGIN
    IF nodes > 1 AND (node BETWEEN 1 AND nodes) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot detach sequence "%s"', config.table_name),
            DETAIL = format('It has %s stripes, but segseq.node_id is %s.', nodes, coalesce(node::text, 'not set'));
    END IF;
    SELECT relnamespace::regnamespace::text AS schema, relowner::regrole AS owner INTO home
    FROM pg_class WHERE oid = ANY (relations::oid[]) ORDER BY relpersistence = 't', oid LIMIT 1;
    FOR attempt IN 0 .. 2147483646 LOOP
        native := stem;
        WHILE octet_length(native || '_seq' || attempt) > 63 LOOP
            native := left(native, -1);
        END LOOP;
        native := format('%s.%I', coalesce(home.schema, segseq_internal.home()), concat(native, '_seq', nullif(attempt, 0)));
        EXIT WHEN to_regclass(native) IS NULL;
    END LOOP;

    EXECUTE format('CREATE SEQUENCE %s INCREMENT %s MAXVALUE %s START %s', native, increment, greatest(last, 2), least(start, greatest(last, 2)));
    IF start > last THEN
        PERFORM setval(native, greatest(last, 2));
    END IF;
    IF home.owner IS NOT NULL THEN
        EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', native, home.owner);
    END IF;
    SELECT string_agg(grantee, ', ' ORDER BY grantee) INTO grantees FROM segseq_internal.inserters(relations)
    WHERE NOT has_sequence_privilege(role_id, native, 'USAGE, UPDATE');
    IF grantees IS NOT NULL THEN
        EXECUTE format('GRANT USAGE ON SEQUENCE %s TO %s', native, grantees);
        RAISE NOTICE 'granted USAGE on sequence % to %, so that they can go on inserting', native, grantees;
    END IF;
    RETURN native;
END
$$;
COMMENT ON FUNCTION segseq_internal.create_native IS 'segseq internal: creates the native sequence that takes over from one of ours';

-- A trigger on a partition stood in for the default of its ancestors.
CREATE FUNCTION segseq_internal.detached_columns(sequence_name text) RETURNS TABLE (relation regclass, column_name text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT relation, column_name FROM segseq_internal.defaults WHERE name = sequence_name
    UNION
    SELECT coalesce(ancestor.relid, t.relation), t.column_name
    FROM segseq_internal.triggers t LEFT JOIN LATERAL pg_partition_ancestors(t.relation) ancestor ON true
    WHERE t.name = sequence_name
$$;
COMMENT ON FUNCTION segseq_internal.detached_columns IS 'segseq internal: the columns that seg_detach changes';

CREATE FUNCTION seg_detach(name text, force boolean DEFAULT false) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on AS $$
DECLARE
    config    @extschema@.increment_config := segseq_internal.config_of(name, may_be_void => true);
    refusal   constant text := format('cannot detach sequence "%s"', name);
    relations regclass[];
    locked    regclass[] := '{}';
    native    regclass;
    nextval   text;
    computed  text[];
    user_of   record;
    loses_shard boolean;
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_detach');
    PERFORM segseq_internal.require_privilege('UPDATE');
    IF force IS NOT TRUE AND (config.servers IS NOT NULL OR config.citus_groups IS NOT NULL OR config.layout IS NOT NULL AND config.node_total > 1) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = refusal,
            DETAIL = 'Other databases draw from it too, and a native sequence here would repeat their values.',
            HINT = 'If IDs need no longer be unique across databases, pass force => true.';
    END IF;
    LOOP
        relations := ARRAY(SELECT DISTINCT relation FROM segseq_internal.detached_columns(name));
        EXIT WHEN relations <@ locked;
        PERFORM segseq_internal.lock_relations(relations);
        locked := relations;
    END LOOP;
    IF config.flag <> 0 AND relations = '{}' THEN
        RAISE NOTICE 'sequence "%" is already detached', name;
        RETURN NULL;
    END IF;
    SELECT array_agg(DISTINCT d.relation::text) INTO computed FROM segseq_internal.defaults d
    WHERE d.name = config.table_name AND d.call IS NULL;
    IF computed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = refusal, DETAIL = format('The default of %s computes its shard.', segseq_internal.list(computed)),
            HINT = 'Give that column a constant shard first.';
    END IF;

    -- From here on the row is locked against refills, so the mark is final.
    UPDATE @extschema@.increment_config SET flag = 1 WHERE id = config.id RETURNING * INTO STRICT config;
    native := segseq_internal.create_native(config, relations, greatest(segseq_internal.mark_after_skip(config), (
        SELECT max(segseq_internal.highest(c.relation, c.column_name, high => config.max_value))
        FROM segseq_internal.id_columns(name) c WHERE c.relation = ANY (relations))));
    nextval := format('pg_catalog.nextval(%L)', native);

    loses_shard := segseq_internal.carries_shard(config)
        AND (NOT config.routable OR EXISTS (
            SELECT FROM segseq_internal.detached_columns(name) c
            WHERE NOT EXISTS (SELECT FROM segseq_internal.defaults d WHERE (d.relation, d.column_name) = (c.relation, c.column_name))));
    FOR user_of IN
        SELECT c.* FROM segseq_internal.detached_columns(name) c
        WHERE segseq_internal.column_limit(c.relation, c.column_name) IS NOT NULL
        EXCEPT
        SELECT d.relation, d.column_name FROM segseq_internal.defaults d
    LOOP
        EXECUTE format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', user_of.relation, user_of.column_name, nextval);
    END LOOP;
    -- One default may hold several calls. Each pass replaces one of them everywhere.
    LOOP
        FOR user_of IN
            SELECT DISTINCT ON (d.relation, d.column_name) d.* FROM segseq_internal.defaults d WHERE d.name = config.table_name
        LOOP
            EXECUTE format('ALTER %s SET DEFAULT %s',
                coalesce('DOMAIN ' || user_of.domain, format('TABLE ONLY %s ALTER COLUMN %I', user_of.relation, user_of.column_name)),
                replace(user_of.expression, user_of.call,
                    CASE WHEN config.routable AND user_of.shard > 0 THEN format('(%s + %s)', nextval, user_of.shard) ELSE nextval END));
        END LOOP;
        EXIT WHEN NOT FOUND;
    END LOOP;
    FOR user_of IN SELECT * FROM segseq_internal.triggers t WHERE t.name = config.table_name AND NOT t.is_inherited LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', user_of.trigger_name, user_of.relation);
    END LOOP;
    PERFORM segseq_internal.drop_hold(h.relation, h.column_name) FROM segseq_internal.holds h WHERE h.name = config.table_name AND h.on_insert;

    -- With one table, the column is a serial again.
    FOR user_of IN
        SELECT min(format('%s.%I', a.attrelid::regclass, a.attname)) AS column_path
        FROM pg_depend d
        JOIN pg_attrdef e ON d.classid = e.tableoid AND d.objid = e.oid
        JOIN pg_attribute a ON a.attrelid = e.adrelid AND a.attnum = e.adnum AND a.attinhcount = 0
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = native
        HAVING count(*) = 1 AND cardinality(segseq_internal.schemas_of(ARRAY[native, min(a.attrelid)::regclass])) = 1
    LOOP
        EXECUTE format('ALTER SEQUENCE %s OWNED BY %s', native, user_of.column_path);
    END LOOP;
    IF force IS NOT TRUE AND segseq_internal.layout_bits(config, 'node') IS NOT NULL THEN
        RAISE WARNING 'new IDs from sequence % will not carry their node', native
            USING DETAIL = 'If other nodes draw with this layout, it can repeat their IDs.';
    END IF;
    IF loses_shard THEN
        RAISE WARNING 'new IDs from sequence % will not all carry their shard', native;
    END IF;
    RETURN native;
END
$$;
COMMENT ON FUNCTION seg_detach IS 'moves the columns of a sequence to one native sequence above its mark, and voids it';
