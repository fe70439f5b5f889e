-- seg_distribute: one stripe for each Citus node, and workers that follow the coordinator's row.
--
-- A node draws the stripe at the first place of its group in citus_groups.

-- Nobody knows how far a node that has left has drawn, so its stripe must never be drawn again.
-- Doubling the stripes splits each in two; a newcomer gets a spare half from a node that is present.
CREATE FUNCTION segseq_internal.citus_stripes(groups integer[], present integer[]) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_lost_nodes constant boolean := NOT groups <@ present;
    newcomer integer;
    spare    integer;
BEGIN
    FOREACH newcomer IN ARRAY present LOOP
        CONTINUE WHEN newcomer = ANY (groups);
        LOOP
            SELECT min(place) INTO spare FROM unnest(groups) WITH ORDINALITY s (owner, place)
            WHERE owner = ANY (present) AND place > array_position(groups, owner);
            EXIT WHEN spare IS NOT NULL OR NOT has_lost_nodes;
            groups := groups || groups;
        END LOOP;
        groups[coalesce(spare, cardinality(groups) + 1)] := newcomer;
    END LOOP;
    RETURN groups;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_stripes IS 'segseq internal: citus_groups, with a stripe for each group that is present';

CREATE FUNCTION segseq_internal.refuse_distributing(name text, reason text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('cannot distribute sequence "%s"', name), DETAIL = reason;
END
$$;
COMMENT ON FUNCTION segseq_internal.refuse_distributing IS 'segseq internal: fails with this reason, if there is one';

-- Runs on a worker.
CREATE FUNCTION segseq_citus_take_stripe(config increment_config) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_groups constant integer[] := (SELECT citus_groups FROM @extschema@.increment_config WHERE table_name = config.table_name);
BEGIN
    PERFORM segseq_internal.citus_copy(config);
    PERFORM segseq_internal.refuse_distributing(config.table_name, 'This transaction has drawn from it on a worker.')
    FROM @extschema@.increment_config
    WHERE table_name = config.table_name AND old_groups <> config.citus_groups AND start_value > config.start_value;
END
$$;
COMMENT ON FUNCTION segseq_citus_take_stripe IS 'segseq internal: switches a Citus worker to the stripes of the coordinator''s row';

-- As a replica, so that no trigger that a user has added runs with its rights.
CREATE FUNCTION seg_distribute(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET session_replication_role = replica AS $$
DECLARE
    home    constant text := segseq_internal.home();
    caller  constant text := coalesce(nullif(current_setting('role'), 'none'), session_user);
    ask_state constant text := format('SELECT %s.segseq_citus_state(%L)', home, name);
    config  @extschema@.increment_config;
    present integer[] := '{0}';
    node    record;
BEGIN
    IF NOT has_table_privilege(caller, home || '.increment_config', 'UPDATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for sequence "%s"', name),
            HINT = format('GRANT UPDATE ON %s.increment_config TO %I;', home, caller);
    END IF;
    PERFORM segseq_internal.require(name, 'UPDATE', true);
    SELECT * INTO STRICT config FROM @extschema@.increment_config WHERE table_name = name FOR UPDATE;
    PERFORM segseq_internal.refuse_distributing(name, CASE
        WHEN segseq_internal.citus_group() IS NULL THEN 'Citus is not installed in this database.'
        WHEN segseq_internal.citus_group() > 0 THEN 'This node is a worker, not the coordinator.'
        WHEN config.servers IS NOT NULL THEN 'Its ranges come from its servers.'
        WHEN config.node_total > 1 AND config.citus_groups IS NULL THEN 'Its stripes belong to nodes outside this cluster.'
    END);

    -- A node that got Citus after the extension cannot take orders until it has been asked once.
    PERFORM segseq_internal.citus_listen();
    PERFORM segseq_internal.citus_answers(name, ask_state);

    config.start_value := segseq_internal.mark_after_skip(config);
    -- No node refills while its row is locked, so the marks that are read next are final.
    PERFORM segseq_internal.citus_order(format(
        'PERFORM FROM %s.increment_config WHERE table_name = %L FOR UPDATE', home, name));
    FOR node IN
        SELECT a.groupid, a.worker, s.*
        FROM segseq_internal.citus_answers(name, ask_state) a,
             jsonb_to_record(a.answer::jsonb) s (own_group integer, obeys boolean, mark bigint, groups integer[])
        ORDER BY a.groupid
    LOOP
        PERFORM segseq_internal.refuse_distributing(name, CASE
            WHEN node.own_group <> node.groupid THEN format('Worker %s does not have Citus''s metadata.', node.worker)
            WHEN NOT node.obeys THEN format('Event trigger segseq_citus_obey is disabled on worker %s.', node.worker)
        END);
        present := present || node.groupid;
        config.start_value := greatest(config.start_value, node.mark);
        -- After a restore, say, nobody knows how far the stripe of this group has been drawn.
        IF node.groups IS NULL THEN
            config.citus_groups := array_replace(config.citus_groups, node.groupid, -1);
        END IF;
    END LOOP;
    config.first_value := segseq_internal.citus_share_first_value(config);
    config.citus_groups := segseq_internal.citus_stripes(coalesce(config.citus_groups, '{0}'), present);
    config.node_total := cardinality(config.citus_groups);

    PERFORM segseq_internal.citus_order(format(
        'PERFORM %s.segseq_citus_take_stripe(%s); %s',
        home, segseq_internal.citus_row_sql(config), segseq_internal.citus_rights_sql()));
    PERFORM segseq_internal.restripe(name, config.node_total, config.start_value, config.citus_groups);
    -- segseq_citus_advance counts on the rows being written on all nodes or on none.
    UPDATE @extschema@.increment_config SET flag = flag WHERE id = config.id AND age(xmin) > 0;
END
$$;
COMMENT ON FUNCTION seg_distribute IS
    'on a Citus coordinator: gives every node a stripe of the sequence; run it again after adding a node';
