-- seg_attach: moving a table, or a family, to one of our sequences.

-- A client that takes ranges from the sequence, as Hibernate does, owns a whole increment.
CREATE FUNCTION segseq_internal.native_highest(native regclass) RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    increment constant bigint := (SELECT seqincrement FROM pg_sequence WHERE seqrelid = native);
    highest   numeric;
BEGIN
    EXECUTE format('SELECT last_value::numeric - 1 + CASE WHEN is_called THEN $1 ELSE 0 END FROM %s', native)
    INTO highest USING increment;
    RETURN CASE WHEN increment > 0 THEN highest END;
END
$$;
COMMENT ON FUNCTION segseq_internal.native_highest IS 'segseq internal: the highest value that a native sequence may have handed out';

-- A stray nextval must fail, since its value would collide.
CREATE FUNCTION segseq_internal.retire(native regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    users text[];
BEGIN
    -- The sequence of an identity column has gone with it.
    IF NOT EXISTS (SELECT FROM pg_sequence WHERE seqrelid = native) THEN
        RETURN;
    END IF;
    SELECT array_agg(coalesce(adrelid::regclass::text, objid::regtype::text) ORDER BY objid) INTO users
    FROM pg_depend d LEFT JOIN pg_attrdef a ON d.classid = a.tableoid AND d.objid = a.oid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = native AND classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass);
    IF users IS NOT NULL OR NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = native) THEN
        RAISE WARNING USING
            MESSAGE = format('sequence %s stays in use, and its values may equal those of the attached tables', native),
            DETAIL = coalesce('It is still the default of ' || segseq_internal.list(users) || '.', 'Only its owner can drop it.');
    ELSIF EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = native) THEN
        EXECUTE format('ALTER SEQUENCE %s INCREMENT 1 MINVALUE 0 MAXVALUE 1 START 1 RESTART CACHE 1 NO CYCLE OWNED BY NONE', native);
        PERFORM setval(native, 1);
        RAISE NOTICE 'other objects depend on sequence %, so it was used up instead of dropped', native;
    ELSE
        EXECUTE format('DROP SEQUENCE %s', native);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.retire IS 'segseq internal: drops a native sequence that has been replaced, or makes it fail';

-- PostgreSQL records no dependency on a sequence that a function uses, or that nextval names as text.
CREATE FUNCTION segseq_internal.warn_of_untraced(relations regclass[], column_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    untraced text[];
BEGIN
    SELECT array_agg(DISTINCT old) INTO untraced
    FROM unnest(relations) relation, segseq_internal.default_of(relation, column_name) old
    WHERE old ~ '[[:alnum:]_"][(]' AND old !~ '^[(]*(NULL|[0-9]+[)])::'
      AND NOT EXISTS (SELECT FROM segseq_internal.calls_in(old))
      AND segseq_internal.native_sequences(ARRAY[relation], column_name) = '{}';
    IF untraced IS NOT NULL THEN
        RAISE WARNING USING
            MESSAGE = format('cannot tell which values the old default of column "%s" has handed out', column_name),
            DETAIL = format('It was %s. The sequence goes on above the rows that exist.', segseq_internal.list(untraced)),
            HINT = 'If higher IDs were deleted or rolled back, skip them with seg_setval.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_untraced IS 'segseq internal: warns of defaults that may draw from a sequence that cannot be found';

CREATE FUNCTION segseq_internal.let_draw(config increment_config, relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config_table constant regclass := segseq_internal.home() || '.increment_config';
    outsiders    text;
    grantees     text;
    statement    text;
BEGIN
    SELECT string_agg(grantee, ', ' ORDER BY grantee) FILTER (WHERE config.usage_role IS NOT NULL
               AND pg_has_role(role_id, to_regrole(quote_ident(config.usage_role)), 'USAGE') IS NOT TRUE),
           string_agg(grantee, ', ' ORDER BY grantee) FILTER (WHERE NOT has_table_privilege(role_id, config_table, 'SELECT'))
    INTO outsiders, grantees FROM segseq_internal.inserters(relations);
    -- A role may carry other rights, so membership is not ours to give.
    IF outsiders IS NOT NULL THEN
        PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'insufficient_privilege',
            format('%s may insert now, but only members of role "%s" may draw.', outsiders, config.usage_role),
            -- PUBLIC cannot be a member of a role.
            CASE WHEN EXISTS (SELECT FROM segseq_internal.inserters(relations) WHERE role_id = 0)
                THEN segseq_internal.update_sql(config.table_name, 'usage_role = NULL')
                ELSE format('GRANT %I TO %s;', config.usage_role, outsiders) END);
    END IF;
    IF grantees IS NULL THEN
        RETURN;
    END IF;
    statement := format('GRANT SELECT ON %s TO %s;', config_table, grantees);
    IF NOT has_table_privilege(config_table, 'SELECT WITH GRANT OPTION') THEN
        PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'insufficient_privilege',
            format('%s may insert now, but may not draw, and you cannot grant that.', grantees), statement);
    END IF;
    EXECUTE statement;
    RAISE NOTICE 'granted SELECT on % to %, so that they can go on inserting', config_table, grantees;
END
$$;
COMMENT ON FUNCTION segseq_internal.let_draw IS 'segseq internal: lets every role that may insert into these tables draw';

CREATE FUNCTION segseq_internal.attach_table(config increment_config, target segseq_internal.attach_target, auto_increment boolean, shard_from text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_default constant text := segseq_internal.default_of(target.relation, config.column_name);
    alter_table constant text := format('ALTER TABLE ONLY %s ALTER COLUMN %I ', target.relation, config.column_name);
    shard       constant integer := CASE WHEN shard_from IS NULL THEN target.shard_no END;
    old         record;
    is_current  boolean := false;
BEGIN
    IF old_default = 'identity' THEN
        EXECUTE format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', target.relation, config.column_name);
    END IF;
    IF NOT target.has_default THEN
        -- Unlike DROP DEFAULT, this also hides the default of a domain.
        EXECUTE alter_table || 'SET DEFAULT NULL';
    ELSIF NOT EXISTS (
        SELECT FROM segseq_internal.calls_in(old_default) c
        WHERE c.is_whole AND c.name = config.table_name AND c.shard IS NOT DISTINCT FROM target.shard_no)
    THEN
        EXECUTE alter_table || 'SET DEFAULT '
            || segseq_internal.call_sql('seg_nextval', quote_literal(config.table_name), shard::text);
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
            EXECUTE format('DROP TRIGGER %I ON %s', old.trigger_name, target.relation);
        END IF;
    END LOOP;
    IF target.has_trigger AND NOT is_current THEN
        -- The partitions are about to inherit it, in place of any that they have.
        FOR old IN
            SELECT t.* FROM pg_partition_tree(target.relation) p JOIN segseq_internal.triggers t ON t.relation = p.relid
            WHERE t.column_name = config.column_name AND NOT t.is_inherited
        LOOP
            EXECUTE format('DROP TRIGGER %I ON %s', old.trigger_name, old.relation);
        END LOOP;
        EXECUTE format('CREATE TRIGGER %I BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION %s',
            ('segseq_' || config.column_name)::name, target.relation,
            segseq_internal.call_sql('segseq_assign_id', quote_literal(config.table_name), quote_literal(config.column_name),
                quote_literal(coalesce(shard::text, '')), quote_literal(coalesce(shard_from, '')),
                CASE WHEN auto_increment THEN '''auto_increment''' END));
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.attach_table IS 'segseq internal: gives one table its default and its trigger';

CREATE FUNCTION seg_attach(
    name text, relation regclass DEFAULT NULL, shard bigint DEFAULT NULL, auto_increment boolean DEFAULT false,
    schema text DEFAULT NULL, shard_from text DEFAULT NULL, headroom bigint DEFAULT 0,
    check_collisions boolean DEFAULT false, column_name text DEFAULT NULL)
RETURNS TABLE (shard_table regclass, shard_no integer, replaced text, next_value bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    config    @extschema@.increment_config;
    named     regclass[];
    plan      segseq_internal.attach_target[];
    target    segseq_internal.attach_target;
    relations regclass[];
    natives   regclass[];
    needed    regclass[];
    locked    regclass[] := '{}';
    old_defaults text[];
    highest   numeric;
    fits      bigint;
    lowest    bigint;
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_attach');
    PERFORM segseq_internal.require_privilege('UPDATE');
    PERFORM segseq_internal.with_headroom(0, headroom);
    auto_increment := auto_increment IS TRUE;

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
        natives := segseq_internal.native_sequences(relations, config.column_name);
        needed := relations || ARRAY(SELECT oid::regclass FROM pg_class WHERE oid = ANY (natives::oid[]) AND pg_has_role(relowner, 'USAGE'));
        EXIT WHEN needed <@ locked;
        PERFORM segseq_internal.lock_relations(needed);
        locked := needed;
    END LOOP;

    IF check_collisions THEN
        PERFORM segseq_internal.require_no_collisions(config, relations);
    END IF;
    old_defaults := ARRAY(SELECT segseq_internal.default_of(t, config.column_name) FROM unnest(named) t);
    highest := segseq_internal.with_headroom(greatest(
        (SELECT max(segseq_internal.highest(oid, config.column_name)) FROM pg_class
         WHERE oid = ANY (relations::oid[]) AND relkind <> 'p'),
        (SELECT max(segseq_internal.native_highest(native)) FROM unnest(natives) native),
        (SELECT max(segseq_internal.mark_after_skip(c)) - 1
         FROM unnest(old_defaults) old, segseq_internal.calls_in(old) call, @extschema@.increment_config c
         WHERE c.table_name = call.name AND c.id <> config.id)), headroom);

    fits := (SELECT min(segseq_internal.column_limit(t, config.column_name)) FROM unnest(relations) t);
    -- Lowering max_value discards the values in memory, so the mark must fit too.
    lowest := least(greatest(highest + 1, CASE WHEN fits < config.max_value THEN config.start_value END), 9223372036854775807);
    PERFORM segseq_internal.refuse_attaching(config, array_agg(t::text), 'sequence_generator_limit_exceeded',
        format('The next ID would be at least %s, but column "%s" holds at most %s.', greatest(highest + 1, lowest), config.column_name, fits),
        'Change its type to bigint, or renumber the highest rows.')
    FROM unnest(relations) t WHERE lowest > segseq_internal.column_limit(t, config.column_name);

    PERFORM segseq_internal.let_draw(config, relations);
    PERFORM segseq_internal.warn_of_untraced(relations, config.column_name);
    FOREACH target IN ARRAY plan LOOP
        PERFORM segseq_internal.attach_table(config, target, auto_increment, shard_from);
    END LOOP;
    PERFORM segseq_internal.renew_holds(config, plan, shard_from);
    PERFORM segseq_internal.warn_of_old_ids(config, plan, natives, highest);
    PERFORM segseq_internal.retire(native) FROM unnest(natives) native;
    IF fits < segseq_internal.last_value(config) THEN
        UPDATE @extschema@.increment_config SET max_value = least(max_value, fits) WHERE id = config.id;
    END IF;
    -- Last, because it is not rolled back.
    lowest := segseq_internal.move_above(config, highest);

    RETURN QUERY
    SELECT t.relation, t.shard_no, nullif(n.old, segseq_internal.default_of(t.relation, config.column_name)), lowest
    FROM unnest(named, old_defaults) WITH ORDINALITY n (relation, old, place)
    JOIN unnest(plan) t ON t.relation = n.relation
    ORDER BY n.place;
END
$$;
COMMENT ON FUNCTION seg_attach IS 'makes a table, or a whole family, draw its IDs from a sequence, above those it holds';
