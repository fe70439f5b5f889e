-- seg_hold: the shards whose rows a table takes.
--
-- A hold is a set of row triggers, whose arguments are all that is stored of it. A CHECK constraint
-- would refuse replicated rows too, and LIKE would copy it. The triggers never read increment_config,
-- because a restore may load the table first. They have no WHEN, which PostgreSQL would compile anew
-- for every statement, at a cost as high as that of inserting a row.

CREATE FUNCTION segseq_hold_shards() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_hold_shards IS
    'segseq internal: refuses the rows of other shards; its arguments are the sequence, the column, shard_from, the number of shards and the range';

CREATE FUNCTION segseq_internal.holds_a_range(relation regclass) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM segseq_internal.holds h WHERE h.relation = holds_a_range.relation AND NOT h.is_member);
END
$$;
COMMENT ON FUNCTION segseq_internal.holds_a_range IS 'segseq internal: whether seg_hold has given a table its shards';

CREATE FUNCTION segseq_internal.drop_hold(relation regclass, column_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    trigger_name name;
BEGIN
    FOR trigger_name IN
        SELECT h.trigger_name FROM segseq_internal.holds h
        WHERE h.relation = drop_hold.relation AND NOT h.is_inherited
          AND (h.column_name = drop_hold.column_name OR segseq_internal.column_limit(h.relation, h.column_name) IS NULL)
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, relation);
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.drop_hold IS 'segseq internal: lets a table take the rows of any shard again';

-- The triggers' names sort last, so that they see the row as the user's own triggers leave it.
CREATE FUNCTION segseq_internal.set_hold(
    config increment_config, relation regclass, column_name text, shard_from text, shards int4range, is_member boolean)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    call constant text := segseq_internal.call_sql('segseq_hold_shards',
        quote_literal(config.table_name), quote_literal(column_name), quote_literal(shard_from), greatest(config.table_total, 1)::text,
        coalesce(lower(shards), 0)::text, coalesce(upper(shards), 0)::text, CASE WHEN is_member THEN '''member''' END);
    -- BEFORE UPDATE costs a row lock. But a row that moves to another partition fires no AFTER UPDATE.
    update_time constant text := (
        SELECT CASE WHEN relispartition OR relkind <> 'r' THEN 'BEFORE' ELSE 'AFTER' END FROM pg_class WHERE oid = relation);
BEGIN
    PERFORM segseq_internal.drop_hold(relation, column_name);
    IF shards IS NULL THEN
        RETURN;
    END IF;
    -- The partitions are about to inherit the triggers, in place of any that they have.
    PERFORM segseq_internal.drop_hold(relid, column_name) FROM pg_partition_tree(relation);
    EXECUTE format('CREATE TRIGGER %I BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION %s',
        ('~segseq_hold_' || column_name)::name, relation, call);
    EXECUTE format('CREATE TRIGGER %I %s UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s',
        ('~segseq_keep_' || column_name)::name, update_time, relation, call);
END
$$;
COMMENT ON FUNCTION segseq_internal.set_hold IS 'segseq internal: gives a table the triggers that keep out the rows of other shards';

CREATE FUNCTION segseq_internal.descendants(relation regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE STRICT ROWS 3 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE tree (id) AS (SELECT relation::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id)
    SELECT id::regclass FROM tree
$$;
COMMENT ON FUNCTION segseq_internal.descendants IS 'segseq internal: a table, with its partitions and the tables that inherit from it';

CREATE FUNCTION seg_hold(name text, relation regclass, shards int4range) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    config  constant @extschema@.increment_config := segseq_internal.config_of(name);
    total   constant integer := greatest(config.table_total, 1);
    refusal constant text := format('cannot set the shards of table %s', relation);
    tree    regclass[];
    locked  regclass[] := '{}';
BEGIN
    IF relation IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'relation must not be null';
    END IF;
    -- An end that is left open means the first or the last shard.
    IF lower(shards) NOT BETWEEN 0 AND total - 1 OR upper(shards) NOT BETWEEN 1 AND total THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('shards %s are out of range for sequence "%s"', shards, name),
            DETAIL = format('The sequence has %s shards, numbered 0 to %s.', total, total - 1),
            HINT = format('All of them are ''[0,%s)''.', total);
    END IF;
    IF NOT EXISTS (
        SELECT FROM segseq_internal.triggers t WHERE t.relation = seg_hold.relation AND t.name = seg_hold.name AND t.shard_from IS NOT NULL)
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = refusal,
            DETAIL = format('It is not attached to sequence "%s" with "shard_from", so nothing tells the shard of a row.', name),
            HINT = format('Run SELECT * FROM %s first.',
                segseq_internal.call_sql('seg_attach', quote_literal(name), quote_literal(relation), 'shard_from => ''column'''));
    END IF;
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = relation) THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation);
    END IF;

    -- The lock waits for every writer that began under the old rule.
    PERFORM segseq_internal.require_read_committed('seg_hold');
    LOOP
        tree := ARRAY(SELECT segseq_internal.descendants(relation));
        EXIT WHEN tree <@ locked;
        PERFORM segseq_internal.lock_relations(tree);
        locked := tree;
    END LOOP;
    IF EXISTS (SELECT FROM segseq_internal.holds h WHERE h.relation = seg_hold.relation AND h.name = seg_hold.name AND h.is_inherited) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = refusal, DETAIL = 'It is a partition, and takes the shards that its parent takes.',
            HINT = 'Call seg_hold on the parent. After NULL there, each partition can have a range of its own.';
    END IF;
    PERFORM segseq_internal.set_hold(config, t.relation, t.column_name, t.shard_from, shards * int4range(0, total), false)
    FROM segseq_internal.triggers t
    WHERE t.relation = ANY (tree) AND t.name = seg_hold.name AND t.shard_from IS NOT NULL
      AND (t.relation = seg_hold.relation OR NOT t.is_inherited);
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = refusal, DETAIL = 'Another transaction has detached it meanwhile.';
    END IF;
END
$$;
COMMENT ON FUNCTION seg_hold IS 'says which shards a table takes: it then refuses to insert or update the rows of any other shard';

-- seg_attach calls this once the tables have their new defaults and triggers.
CREATE FUNCTION segseq_internal.renew_holds(config increment_config, plan segseq_internal.attach_target[], shard_from text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target segseq_internal.attach_target;
    old    record;
BEGIN
    FOREACH target IN ARRAY plan LOOP
        SELECT * INTO old FROM segseq_internal.holds h
        WHERE h.relation = ANY (target.relation || ARRAY(
                  -- A table that has come to inherit from one with a range gets that range, as a new partition does.
                  SELECT inhparent::regclass FROM pg_inherits JOIN pg_class ON oid = inhrelid AND NOT relispartition WHERE inhrelid = target.relation))
          AND h.on_insert AND NOT h.is_inherited
          AND (h.column_name = config.column_name OR segseq_internal.column_limit(h.relation, h.column_name) IS NULL)
        ORDER BY h.relation <> target.relation LIMIT 1;
        IF NOT old.is_member THEN
            IF shard_from IS NULL OR old.total <> greatest(config.table_total, 1) THEN
                PERFORM segseq_internal.refuse_attaching(config, ARRAY[target.relation::text], 'object_not_in_prerequisite_state',
                    format('The table takes shards %s of %s. To keep that rule, it needs "shard_from" and a sequence with as many shards.',
                        old.holds, old.total),
                    format('Pass shard_from => %L, or lift the rule first with SELECT %s.', old.shard_from,
                        segseq_internal.call_sql('seg_hold', quote_literal(old.name), quote_literal(target.relation), 'NULL')));
            END IF;
            PERFORM segseq_internal.set_hold(config, target.relation, config.column_name, shard_from, old.holds, false);
        ELSIF shard_from IS NOT NULL AND config.routable AND target.shard_no IS NOT NULL
            AND NOT (SELECT relispartition FROM pg_class WHERE oid = target.relation)
        THEN
            PERFORM segseq_internal.set_hold(
                config, target.relation, config.column_name, shard_from, int4range(target.shard_no, target.shard_no + 1), true);
        ELSIF old.is_member THEN
            PERFORM segseq_internal.drop_hold(target.relation, config.column_name);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.renew_holds IS
    'segseq internal: keeps the holds of tables that are attached again, and has each table of a family take its own shard only';
