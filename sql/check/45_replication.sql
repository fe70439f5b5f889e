-- seg_check: replicas.

CREATE FUNCTION segseq_internal.check_replication() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT CASE WHEN bool_or(waited_for) THEN 'notice' ELSE 'warning' END, 'async_standby', NULL,
           format('Refills do not wait for standby %s. A failover to it can repeat the values of the refills that it had not received. '
               'Make it synchronous, or run the fix on it after promotion and before any insert, to skip ten refills ahead.',
               segseq_internal.list(array_agg(quote_ident(application_name) ORDER BY application_name) FILTER (WHERE NOT waited_for))),
           format('SELECT table_name, %1$s.seg_setval(table_name, start_value + least('
               '10::bigint * greatest(offset_value, max_offset) * node_total * CASE WHEN routable THEN table_total ELSE 1 END, '
               '(max_value - start_value) / 100)) FROM %1$s.increment_config '
               'WHERE flag = 0 AND layout IS NULL AND servers IS NULL AND start_value <= max_value;',
               segseq_internal.home())
    FROM pg_stat_replication r
    CROSS JOIN LATERAL (
        SELECT r.sync_state <> 'async' AND coalesce(current_setting('segseq.wait_for_standby', true)::boolean, true)
    ) facts (waited_for)
    WHERE r.state IN ('catchup', 'streaming') AND r.replay_lsn IS NOT NULL AND NOT pg_is_in_recovery()
      AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical')
    HAVING NOT bool_and(waited_for)
$$;
COMMENT ON FUNCTION segseq_internal.check_replication IS 'segseq internal: finds replicas that would repeat values if they took over';
