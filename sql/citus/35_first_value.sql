-- All nodes agree on first_value, so that seg_shard_of gives the same answers on each.
--
-- A node takes it from its own mark when it first draws, and the marks begin equal. So the nodes that
-- have not drawn need to be told only when their marks move.

-- As a replica, so that no trigger that a user has added runs with the rights of our callers.
CREATE FUNCTION segseq_internal.citus_set_first_value(name text, value bigint) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET session_replication_role = replica AS $$
DECLARE
    statement constant text := rtrim(segseq_internal.update_sql(name, 'first_value = ' || value), ';');
BEGIN
    EXECUTE statement;
    PERFORM segseq_internal.citus_order(statement || ' AND citus_groups IS NOT NULL');
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_set_first_value IS 'segseq internal: sets first_value on every Citus node';

CREATE FUNCTION segseq_internal.citus_share_first_value(config increment_config) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    nodes record;
BEGIN
    IF config.citus_groups IS NULL OR NOT segseq_internal.carries_shard(config) THEN
        RETURN config.first_value;
    END IF;
    SELECT min(first) AS first, count(first) < count(*) AS is_unknown_somewhere INTO nodes
    FROM (
        SELECT answer::bigint FROM segseq_internal.citus_answers(config.table_name, format(
            'SELECT min(first_value) FROM %s.increment_config WHERE table_name = %L AND citus_groups IS NOT NULL',
            segseq_internal.home(), config.table_name))
        UNION ALL
        SELECT config.first_value
    ) known (first);
    IF nodes.is_unknown_somewhere THEN
        PERFORM segseq_internal.citus_set_first_value(config.table_name, nodes.first);
    END IF;
    RETURN nodes.first;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_share_first_value IS 'segseq internal: tells the Citus nodes that have not drawn where the drawn IDs begin';
