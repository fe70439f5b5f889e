-- seg_detach and seg_detach_all: back to native sequences.

-- One default may hold several calls, and a domain's default serves several columns.
CREATE FUNCTION segseq_internal.draw_natively(config increment_config, target segseq_internal.noted_column, native regclass, exact boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    old     constant text := segseq_internal.default_of(target.relation, target.column_name);
    as_text constant text := target.facts ->> 'name_as_text';
    nextval constant text := CASE
        WHEN exact AND as_text IS NOT NULL AND native = segseq_internal.relation_named(target.facts #>> '{native, schema}', target.facts #>> '{native, name}')
        THEN format('pg_catalog.nextval(%L::text)', as_text) ELSE format('pg_catalog.nextval(%L)', native) END;
    new     text := old;
    call    record;
    object  text := format('TABLE ONLY %s ALTER COLUMN %I', target.relation, target.column_name);
BEGIN
    FOR call IN SELECT * FROM segseq_internal.calls_in(old) c WHERE c.name = config.table_name LOOP
        new := replace(new, call.call, CASE WHEN config.routable AND call.shard > 0 THEN format('(%s + %s)', nextval, call.shard) ELSE nextval END);
    END LOOP;
    IF new <> old THEN
        SELECT CASE WHEN atthasdef THEN object ELSE 'DOMAIN ' || atttypid::regtype END INTO object
        FROM pg_attribute WHERE attrelid = target.relation AND attname = target.column_name;
    ELSIF old ~ '(next|seg_next)val[(]' OR segseq_internal.column_limit(target.relation, target.column_name) IS NULL THEN
        RETURN;
    ELSE
        -- A trigger gave it its values.
        new := nextval;
    END IF;
    EXECUTE format('ALTER %s SET DEFAULT %s', object, new);
END
$$;
COMMENT ON FUNCTION segseq_internal.draw_natively IS 'segseq internal: makes a column call nextval where it drew from one of our sequences';

-- With "exact", the columns get back what their notes say. Otherwise they become a serial, or share one sequence.
CREATE FUNCTION segseq_internal.give_back(
    config increment_config, columns segseq_internal.noted_column[], old jsonb, above numeric, exact boolean) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    native   segseq_internal.native := jsonb_populate_record(NULL::segseq_internal.native, old);
    owning   segseq_internal.noted_column;
    target   segseq_internal.noted_column;
    drawing  segseq_internal.noted_column[] := '{}';
    id       regclass;
    grantees text;
    -- From PostgreSQL 17, partitions share the identity of their parent.
    shares_identity constant boolean := current_setting('server_version_num')::integer >= 170000;
BEGIN
    IF exact THEN
        SELECT * INTO owning FROM unnest(columns) WHERE (facts -> 'is_owner')::boolean;
        IF NOT FOUND AND native.identity IS NULL THEN
            SELECT *, NULL INTO owning FROM segseq_internal.column_at(native.owned_by);
        END IF;
    ELSE
        SELECT relation, column_name INTO owning FROM (
            SELECT c.*, count(*) OVER () AS total FROM unnest(columns) c
            JOIN pg_attribute a ON a.attrelid = c.relation AND a.attname = c.column_name AND a.attinhcount = 0
            WHERE a.atthasdef OR segseq_internal.default_of(c.relation, c.column_name) IS NULL) roots
        WHERE total = 1;
    END IF;
    IF NOT exact OR NOT EXISTS (
        SELECT FROM pg_attribute a WHERE attrelid = owning.relation AND attname = owning.column_name AND attnotnull
          AND atttypid = ANY ('{smallint, integer, bigint}'::regtype[]) AND NOT (shares_identity AND (SELECT relispartition FROM pg_class WHERE oid = attrelid))
          AND EXISTS (SELECT FROM segseq_internal.calls_in(segseq_internal.default_of(attrelid, attname)) WHERE is_whole))
    THEN
        native.identity := NULL;
    END IF;
    native := segseq_internal.numbered(config, native, columns, above, exact);

    FOREACH target IN ARRAY columns LOOP
        IF exact AND (
            native.identity IS NOT NULL AND target.column_name = owning.column_name AND (target.relation = owning.relation
                OR shares_identity AND owning.relation IN (SELECT pg_partition_ancestors(target.relation)))
            OR target.facts ->> 'form' = 'domain' AND segseq_internal.left_native(old) IS NOT NULL
            -- A table by itself may have come to rely on its new default. In a tree, the old one of a relative serves.
            OR target.facts ->> 'form' = 'none' AND (native.identity IS NOT NULL OR old ->> 'identity' IS NULL)
                AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = target.relation OR inhparent = target.relation))
        THEN
            EXECUTE format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', target.relation, target.column_name);
        ELSE
            drawing := array_append(drawing, target);
        END IF;
    END LOOP;
    id := segseq_internal.restore_native(config, native, columns, owning, exact);
    PERFORM segseq_internal.draw_natively(config, c, id, exact) FROM unnest(drawing) c;
    -- The domain may have another default by now, or a sequence that could not be moved.
    FOR target IN
        SELECT * FROM unnest(columns) c
        WHERE exact AND c.facts ->> 'form' = 'domain' AND id <> ALL (segseq_internal.native_sequences(ARRAY[c.relation], c.column_name))
    LOOP
        EXECUTE format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT pg_catalog.nextval(%L)', target.relation, target.column_name, id);
        drawing := array_append(drawing, target);
    END LOOP;

    -- A role that could insert before, but not draw, is left as it was.
    SELECT string_agg(DISTINCT grantee, ', ' ORDER BY grantee) INTO grantees
    FROM unnest(drawing) c, segseq_internal.writers(ARRAY[c.relation], 'INSERT')
    WHERE NOT has_sequence_privilege(role_id, id, 'USAGE, UPDATE')
      AND (exact AND c.facts ->> 'form' = 'default' AND c.facts ? 'native' AND c.facts -> 'inserters' ? grantee) IS NOT TRUE;
    IF grantees IS NOT NULL THEN
        EXECUTE format('GRANT USAGE ON SEQUENCE %s TO %s', id, grantees);
        RAISE NOTICE 'granted USAGE on sequence % to %, so that they can go on inserting', id, grantees;
    END IF;
    RETURN id;
END
$$;
COMMENT ON FUNCTION segseq_internal.give_back IS 'segseq internal: moves some columns of a sequence to one native sequence';

CREATE FUNCTION segseq_internal.require_detachable(config increment_config, force boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF force IS NOT TRUE AND (config.servers IS NOT NULL OR config.citus_groups IS NOT NULL OR config.layout IS NOT NULL AND config.node_total > 1
        OR segseq_internal.noted(config.table_name, 'granted') IS NOT NULL)
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot detach sequence "%s"', config.table_name),
            DETAIL = 'Other databases draw from it too, and a native sequence here would repeat their values.',
            HINT = 'If IDs need no longer be unique across databases, pass force => true.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_detachable IS 'segseq internal: fails without "force" if other databases draw from a sequence';

CREATE FUNCTION segseq_internal.detach_locks(sequence_name text, columns segseq_internal.table_column[]) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM (
        SELECT relation FROM unnest(columns)
        UNION
        SELECT segseq_internal.left_native(facts -> 'native') FROM segseq_internal.notes WHERE name = sequence_name AND kind = 'column'
    ) needed WHERE relation IS NOT NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.detach_locks IS 'segseq internal: the tables and sequences that detaching changes';

-- The caller has locked the columns' tables. Without columns, the one row names no table.
CREATE FUNCTION segseq_internal.detach(sequence_name text, columns segseq_internal.table_column[], exact boolean, force boolean)
RETURNS TABLE (detached regclass, detached_column text, native regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    noted    constant segseq_internal.noted_column[] := segseq_internal.with_notes(sequence_name, columns);
    olds     constant jsonb[] := ARRAY(
        SELECT DISTINCT ON (old ->> 'schema', old ->> 'name') old FROM (SELECT facts -> 'native' FROM unnest(noted) WHERE facts ? 'native') n (old));
    config   @extschema@.increment_config;
    computed text[];
    above    numeric;
    next     record;
    loses_shard boolean;
BEGIN
    -- From here on the row is locked against refills, so the mark is final.
    UPDATE @extschema@.increment_config SET flag = 1 WHERE table_name = sequence_name AND (flag = 0 OR columns <> '{}') RETURNING * INTO config;
    IF NOT FOUND THEN
        -- This fails if there is no such sequence.
        PERFORM segseq_internal.config_of(sequence_name, may_be_void => true);
        RAISE NOTICE 'sequence "%" is already detached', sequence_name;
        RETURN;
    END IF;
    PERFORM segseq_internal.require_detachable(config, force);
    SELECT array_agg(DISTINCT c.relation::text) FILTER (WHERE d.name IS NOT NULL AND d.call IS NULL), bool_or(d.name IS NULL) INTO computed, loses_shard
    FROM unnest(columns) c LEFT JOIN LATERAL segseq_internal.calls_in(segseq_internal.default_of(c.relation, c.column_name)) d ON d.name = sequence_name;
    IF computed IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot detach sequence "%s"', sequence_name),
            DETAIL = format('The default of %s computes its shard.', segseq_internal.list(computed)),
            HINT = 'Give that column a constant shard first.';
    END IF;
    loses_shard := (config.routable OR config.layout IS NOT NULL) AND segseq_internal.carries_shard(config) AND (NOT config.routable OR loses_shard);
    exact := exact AND olds <> '{}' AND NOT config.routable;
    above := floor(greatest(segseq_internal.mark_after_skip(config) - exact::integer, (
        SELECT max(segseq_internal.highest(c.relation, c.column_name, high => config.max_value)) FROM segseq_internal.storing(columns) c
        WHERE segseq_internal.column_limit(c.relation, c.column_name) IS NOT NULL
          AND NOT EXISTS (SELECT FROM segseq_internal.calls_in(segseq_internal.default_of(c.relation, c.column_name)) WHERE NOT is_whole)
          AND (segseq_internal.owner_without_rights(c.relation, config.usage_role) IS NULL OR c.relation IN (SELECT relation FROM unnest(noted) WHERE facts IS NOT NULL)))));

    FOR next IN
        SELECT t.trigger_name, t.relation FROM unnest(columns) c, LATERAL (SELECT * FROM segseq_internal.triggers WHERE relation = c.relation OFFSET 0) t
        WHERE t.column_name = c.column_name AND t.name = sequence_name AND NOT t.is_inherited
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', next.trigger_name, next.relation);
    END LOOP;
    PERFORM segseq_internal.drop_hold(relation, column_name) FROM unnest(columns) WHERE (SELECT relhastriggers FROM pg_class WHERE oid = relation);

    IF exact THEN
        FOR next IN
            SELECT (array_agg(old))[1] AS old, array_agg(c) AS columns FROM unnest(noted) c, coalesce(c.facts -> 'native', olds[1]) old
            GROUP BY old ->> 'schema', old ->> 'name'
        LOOP
            native := segseq_internal.give_back(config, next.columns, next.old, above, true);
            RETURN QUERY SELECT relation, column_name, native FROM unnest(next.columns);
        END LOOP;
    ELSE
        -- In place of several sequences, the new one has a name of its own, the widest type, and all their grants.
        native := segseq_internal.give_back(config, noted, CASE WHEN cardinality(olds) < 2 THEN olds[1] ELSE
            olds[1] - '{schema, name, type}'::text[] || jsonb_build_object('grants',
                (SELECT jsonb_agg(DISTINCT g || '{"grantor": ""}') FROM unnest(olds) old, jsonb_array_elements(old -> 'grants') g)) END, above, false);
        RETURN QUERY SELECT relation, column_name, native FROM (SELECT) one LEFT JOIN unnest(noted) ON true;
    END IF;
    UPDATE @extschema@.increment_config SET max_value = (lowered -> 'from')::bigint FROM segseq_internal.noted(sequence_name, 'limit') lowered
    WHERE table_name = sequence_name AND max_value = (lowered -> 'to')::bigint;
    INSERT INTO segseq_internal.notes
    SELECT DISTINCT name, kind, place, NULL::jsonb FROM segseq_internal.notes WHERE name = sequence_name AND kind IN ('column', 'limit');

    IF force IS NOT TRUE AND config.layout IS NOT NULL AND (segseq_internal.layout_limits(config.layout_spec, 0, false, 0)).highest_node IS NOT NULL THEN
        RAISE WARNING 'new IDs from sequence % will not carry their node', native
            USING DETAIL = 'If other nodes draw with this layout, it can repeat their IDs.';
    END IF;
    IF loses_shard THEN
        RAISE WARNING 'new IDs from sequence % will not all carry their shard', native;
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.detach IS 'segseq internal: voids a sequence, and moves its columns to native ones above its mark';

CREATE FUNCTION seg_detach(name text, force boolean DEFAULT false) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    config  constant @extschema@.increment_config := segseq_internal.config_of(name, may_be_void => true);
    columns segseq_internal.table_column[];
    needed  regclass[];
    locked  regclass[] := '{}';
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_detach');
    PERFORM segseq_internal.require_privilege('UPDATE');
    PERFORM segseq_internal.require_detachable(config, force);
    LOOP
        columns := ARRAY(SELECT segseq_internal.drawing_columns(name));
        needed := ARRAY(SELECT segseq_internal.detach_locks(name, columns));
        EXIT WHEN needed <@ locked;
        PERFORM segseq_internal.lock_relations(needed);
        locked := needed;
    END LOOP;
    RETURN (SELECT native FROM segseq_internal.detach(name, columns, false, force) LIMIT 1);
END
$$;
COMMENT ON FUNCTION seg_detach IS 'makes the columns of a sequence draw from a native sequence that starts above all its values, and makes the segseq sequence void';

-- A sequence goes as a whole, with the columns that it has in other schemas.
CREATE FUNCTION segseq_internal.sequences_in(schema oid) RETURNS TABLE (name text, columns segseq_internal.table_column[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = on SET enable_nestloop = off AS $$
    SELECT name, array_agg((relation, column_name)::segseq_internal.table_column)
    FROM (
        SELECT name, relation, column_name FROM segseq_internal.defaults
        UNION
        SELECT t.name, coalesce(ancestor.relid, t.relation), t.column_name
        FROM segseq_internal.triggers t LEFT JOIN LATERAL pg_partition_ancestors(t.relation) ancestor ON true
    ) drawing
    JOIN pg_class c ON c.oid = relation
    WHERE name IS NOT NULL GROUP BY name HAVING bool_or(c.relnamespace = schema) ORDER BY name
$$;
COMMENT ON FUNCTION segseq_internal.sequences_in IS 'segseq internal: the sequences that a schema draws from, each with all its columns';

CREATE FUNCTION seg_detach_all(schema text, force boolean DEFAULT false)
RETURNS TABLE (relation regclass, column_name text, name text, sequence regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    schema_id constant oid := segseq_internal.user_schema('seg_detach_all', schema);
    needed    regclass[];
    locked    regclass[] := '{}';
    next      record;
    made      text[];
BEGIN
    PERFORM segseq_internal.require_privilege(privilege) FROM unnest('{SELECT, UPDATE}'::text[]) privilege;
    LOOP
        needed := ARRAY(
            SELECT l FROM segseq_internal.sequences_in(schema_id) s,
                segseq_internal.require_detachable((SELECT c FROM @extschema@.increment_config c WHERE table_name = s.name), force),
                segseq_internal.detach_locks(s.name, s.columns) l);
        EXIT WHEN NOT EXISTS (SELECT unnest(needed) EXCEPT SELECT unnest(locked));
        PERFORM segseq_internal.lock_relations(needed);
        locked := needed;
    END LOOP;

    made := ARRAY(SELECT n.name FROM segseq_internal.notes n WHERE kind = 'made' AND facts ->> 'schema' = schema);
    FOR next IN SELECT * FROM segseq_internal.sequences_in(schema_id) LOOP
        RETURN QUERY SELECT detached, detached_column, next.name, native FROM segseq_internal.detach(next.name, next.columns, true, force);
        IF segseq_internal.noted(next.name, 'made') IS NOT NULL THEN
            made := array_append(made, next.name);
        END IF;
    END LOOP;

    -- These include the sequences of tables that have been dropped since.
    made := ARRAY(SELECT unnest(made) EXCEPT SELECT c.name FROM @extschema@.seg_columns c);
    IF made <> '{}' THEN
        PERFORM segseq_internal.require_privilege('DELETE');
        PERFORM segseq_internal.require_detachable(c, force) FROM @extschema@.increment_config c WHERE table_name = ANY (made) AND flag = 0;
        DELETE FROM @extschema@.increment_config WHERE table_name = ANY (made);
    END IF;
END
$$;
COMMENT ON FUNCTION seg_detach_all IS 'gives every column of a schema that draws from segseq what it had before, and drops the sequences that seg_attach_all made';
