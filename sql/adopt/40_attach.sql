-- seg_attach: moving a table, or a family, to one of our sequences.

CREATE FUNCTION segseq_internal.attach_statements(
    config increment_config, target segseq_internal.attach_target, auto_increment boolean, shard_from text)
RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_default constant text := segseq_internal.default_of(target.relation, config.column_name);
    alter_table constant text := format('ALTER TABLE ONLY %s ALTER COLUMN %I ', target.relation, config.column_name);
    shard       constant integer := CASE WHEN shard_from IS NULL THEN target.shard_no END;
    old         record;
    is_current  boolean := false;
BEGIN
    IF old_default = 'identity' THEN
        RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', target.relation, config.column_name);
    END IF;
    IF NOT target.has_default AND old_default !~ '^[(]*NULL::' THEN
        -- Unlike DROP DEFAULT, this also hides the default of a domain.
        RETURN NEXT alter_table || 'SET DEFAULT NULL';
    ELSIF target.has_default AND NOT EXISTS (
        SELECT FROM segseq_internal.calls_in(old_default) c
        WHERE c.is_whole AND c.name = config.table_name AND c.shard IS NOT DISTINCT FROM target.shard_no)
    THEN
        RETURN NEXT alter_table || 'SET DEFAULT ' || segseq_internal.call_sql('seg_nextval', quote_literal(config.table_name), shard::text);
    END IF;

    -- A trigger whose column has been renamed or dropped goes too.
    FOR old IN
        SELECT * FROM segseq_internal.triggers t
        WHERE t.relation = target.relation AND NOT t.is_inherited
          AND (t.column_name = config.column_name OR segseq_internal.column_limit(t.relation, t.column_name) IS NULL)
    LOOP
        IF target.has_trigger AND (old.name, old.column_name, old.shard, old.shard_from, old.auto_increment, old.enabled <> 'D')
            IS NOT DISTINCT FROM (config.table_name::text, config.column_name::text, shard::bigint, shard_from, auto_increment, true)
        THEN
            is_current := true;
        ELSE
            RETURN NEXT format('DROP TRIGGER %I ON %s', old.trigger_name, target.relation);
        END IF;
    END LOOP;
    IF target.has_trigger AND NOT is_current THEN
        -- The partitions are about to inherit it, in place of any that they have.
        RETURN QUERY
        SELECT format('DROP TRIGGER %I ON %s', t.trigger_name, t.relation)
        FROM segseq_internal.descendants(target.relation) child JOIN pg_class c ON c.oid = child AND c.relispartition
        JOIN segseq_internal.triggers t ON t.relation = child
        WHERE child <> target.relation AND t.column_name = config.column_name AND NOT t.is_inherited;
        RETURN NEXT format('CREATE TRIGGER %I BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION %s',
            ('segseq_' || config.column_name)::name, target.relation,
            segseq_internal.call_sql('segseq_assign_id', quote_literal(config.table_name), quote_literal(config.column_name),
                quote_literal(coalesce(shard::text, '')), quote_literal(coalesce(shard_from, '')),
                CASE WHEN auto_increment THEN '''auto_increment''' END));
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.attach_statements IS 'segseq internal: the statements that give one table its default and its trigger';

-- Writers of a table that is attached already may be waiting for the caller, who has changed the row.
CREATE FUNCTION segseq_internal.unsettled(config increment_config, plan segseq_internal.attach_target[], auto_increment boolean, shard_from text)
RETURNS segseq_internal.attach_target[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH changed AS (
        SELECT t.relation FROM unnest(plan) t JOIN pg_class c ON c.oid = t.relation
        WHERE EXISTS (SELECT FROM segseq_internal.attach_statements(config, t, auto_increment, shard_from))
           OR segseq_internal.native_sequences(ARRAY[t.relation], config.column_name) <> '{}'
           OR coalesce(
                  (SELECT bool_or((h.name, h.shard_from, h.total) IS DISTINCT FROM (config.table_name::text, $4, greatest(config.table_total, 1))
                              OR h.is_member AND h.holds IS DISTINCT FROM int4range(t.shard_no, t.shard_no + 1))
                   FROM segseq_internal.holds h WHERE h.relation = t.relation AND h.column_name = config.column_name AND NOT h.is_inherited),
                  $4 IS NOT NULL AND config.routable AND t.shard_no IS NOT NULL AND NOT c.relispartition)
    )
    -- A change to a parent reaches its partitions.
    SELECT coalesce(array_agg(plan[place] ORDER BY place), '{}') FROM generate_subscripts(plan, 1) place
    WHERE (plan[place]).relation IN (SELECT segseq_internal.descendants(relation) FROM changed)
$$;
COMMENT ON FUNCTION segseq_internal.unsettled IS 'segseq internal: the tables of a plan that must change, and so be locked';

CREATE FUNCTION segseq_internal.attach_table(config increment_config, target segseq_internal.attach_target, auto_increment boolean, shard_from text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(SELECT segseq_internal.attach_statements(config, target, auto_increment, shard_from)) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.attach_table IS 'segseq internal: gives one table its default and its trigger';

-- The rows that had these values may have been deleted, or moved to another database.
CREATE FUNCTION segseq_internal.highest_granted(config increment_config, relations regclass[]) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN (
        SELECT max(segseq_internal.mark_after_skip(c)) - 1
        FROM unnest(relations) r
        CROSS JOIN LATERAL (
            SELECT name FROM segseq_internal.calls_in(segseq_internal.default_of(r, config.column_name))
            UNION ALL
            SELECT name FROM segseq_internal.triggers WHERE relation = r AND column_name = config.column_name
            OFFSET 0) drawn
        JOIN @extschema@.increment_config c ON c.table_name = drawn.name AND c.id <> config.id);
END
$$;
COMMENT ON FUNCTION segseq_internal.highest_granted IS 'segseq internal: the highest value that other sequences may have given to these tables';

CREATE FUNCTION seg_attach(
    name text, relation regclass DEFAULT NULL, shard bigint DEFAULT NULL, auto_increment boolean DEFAULT false,
    schema text DEFAULT NULL, shard_from text DEFAULT NULL, headroom bigint DEFAULT 0,
    check_collisions boolean DEFAULT false, column_name text DEFAULT NULL)
RETURNS TABLE (shard_table regclass, shard_no integer, replaced text, next_value bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    config       @extschema@.increment_config;
    named        regclass[];
    plan         segseq_internal.attach_target[];
    changes      segseq_internal.attach_target[];
    target       segseq_internal.attach_target;
    relations    regclass[];
    columns      segseq_internal.table_column[];
    natives      regclass[];
    described    segseq_internal.native[];
    needed       regclass[];
    locked       regclass[] := '{}';
    old_defaults text[];
    highest_row  numeric;
    highest      numeric;
    fits         bigint;
    lowest       bigint;
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_attach');
    PERFORM segseq_internal.require_privilege('UPDATE');
    PERFORM segseq_internal.with_headroom(0, headroom);
    auto_increment := auto_increment IS TRUE;
    -- A column can be widened without a rewrite, which no trigger then notices.
    IF segseq_internal.noted(name, 'limit') IS NOT NULL THEN
        PERFORM segseq_internal.lift_limits(c.relation) FROM segseq_internal.drawing_columns(name) c LIMIT 1;
    END IF;

    -- Tables may change until they are locked, so the plan that counts is made under the locks.
    LOOP
        config := segseq_internal.config_of(name);
        config.column_name := coalesce(column_name, config.column_name);
        PERFORM segseq_internal.require_arguments(config, relation, shard, schema, shard_from);
        named := CASE WHEN relation IS NOT NULL THEN ARRAY[relation]
                      ELSE segseq_internal.whole_family(config, segseq_internal.schema_named(schema)) END;
        plan := segseq_internal.attach_plan(config, named, shard::integer, auto_increment, shard_from);
        PERFORM segseq_internal.require_attachable(config, plan, shard_from);
        relations := segseq_internal.relations_of(plan);
        changes := segseq_internal.unsettled(config, plan, auto_increment, shard_from);
        natives := segseq_internal.native_sequences(segseq_internal.relations_of(changes), config.column_name);
        needed := CASE WHEN check_collisions THEN relations ELSE segseq_internal.relations_of(changes) END
            || ARRAY(SELECT oid::regclass FROM pg_class WHERE oid = ANY (natives::oid[]) AND pg_has_role(relowner, 'USAGE'));
        EXIT WHEN needed <@ locked;
        PERFORM segseq_internal.lock_relations(needed);
        locked := needed;
    END LOOP;

    columns := ARRAY(SELECT (t, config.column_name)::segseq_internal.table_column FROM unnest(relations) t);
    described := ARRAY(SELECT segseq_internal.describe_native(native) FROM unnest(natives) native);
    PERFORM segseq_internal.require_replaceable(config, segseq_internal.relations_of(changes), config.column_name, described,
        segseq_internal.other_stripes(natives, together => true));
    IF check_collisions THEN
        PERFORM segseq_internal.require_no_collisions(config, relations);
    END IF;
    old_defaults := ARRAY(SELECT segseq_internal.default_of(t, config.column_name) FROM unnest(named) t);
    highest_row := (SELECT max(segseq_internal.highest(c.relation, c.column_name)) FROM segseq_internal.storing(columns) c);
    highest := segseq_internal.with_headroom(greatest(highest_row, (SELECT max(next) - 1 FROM unnest(described)),
        segseq_internal.highest_granted(config, relations)), headroom);
    fits := segseq_internal.require_room(config, columns, highest);

    PERFORM segseq_internal.let_draw(segseq_internal.drawers_to_grant(config, relations, natives));
    PERFORM segseq_internal.warn_of_defaults(relations, named, config.column_name);
    PERFORM segseq_internal.warn_of_changes(config, columns, described, highest_row, fits);
    PERFORM segseq_internal.warn_of_callers(columns, described);
    -- All notes first, because an identity takes its sequence and its partitions' identity with it.
    PERFORM segseq_internal.remember(name, t.relation, config.column_name,
        segseq_internal.describe_native((segseq_internal.native_sequences(ARRAY[t.relation], config.column_name))[1]), t.has_default OR t.has_trigger)
    FROM unnest(changes) t;
    FOREACH target IN ARRAY changes LOOP
        PERFORM segseq_internal.attach_table(config, target, auto_increment, shard_from);
    END LOOP;
    PERFORM segseq_internal.renew_holds(config, changes, shard_from);
    PERFORM segseq_internal.warn_of_old_ids(config, plan, natives, highest);
    PERFORM segseq_internal.retire(native) FROM unnest(natives) native;
    IF fits < segseq_internal.last_value(config) THEN
        PERFORM segseq_internal.lower_limit(config, fits);
    END IF;
    -- Last, because it is not rolled back.
    lowest := segseq_internal.move_above(config, highest);
    IF auto_increment THEN
        PERFORM segseq_internal.number_rows(config, t, shard_from, natives <> '{}')
        FROM unnest(changes) t JOIN pg_class c ON c.oid = t.relation WHERE c.relkind = 'r';
        lowest := segseq_internal.move_above(config, highest);
    END IF;

    RETURN QUERY
    SELECT t.relation, t.shard_no, nullif(n.old, segseq_internal.default_of(t.relation, config.column_name)), lowest
    FROM unnest(named, old_defaults) WITH ORDINALITY n (relation, old, place)
    JOIN unnest(plan) t ON t.relation = n.relation
    ORDER BY n.place;
END
$$;
COMMENT ON FUNCTION seg_attach IS 'makes a table, or a whole family, draw its IDs from a sequence, above those it holds';
