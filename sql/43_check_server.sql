-- seg_check: refills and replication.

CREATE FUNCTION segseq_check_refills() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'error', 'no_worker_slot', NULL,
           'No refill worker runs and no background worker slot is free, so draws will fail. The fix takes effect at the next restart.',
           format('ALTER SYSTEM SET max_worker_processes = %s;', current_setting('max_worker_processes')::integer + 4)
    FROM @extschema@.segseq_workers() WHERE running = 0 AND NOT free_slot AND NOT pg_is_in_recovery()

    UNION ALL
    SELECT 'warning', 'frequent_waits', s.name,
           format('Callers waited for a refill %s times in %s draws. The step cannot grow above %s.', s.waits, s.draws, greatest(c.offset_value, c.max_offset)),
           @extschema@.segseq_update_sql(s.name, format('offset_value = %s, max_offset = DEFAULT', greatest(c.offset_value, 10000)))
    FROM @extschema@.seg_sequences s JOIN @extschema@.increment_config c ON c.table_name = s.name
    -- Many connections may wait for the first few refills of a healthy sequence.
    WHERE s.refills >= 10 AND s.waits >= 10 AND s.waits > s.draws / 1000
      AND greatest(c.offset_value, c.max_offset) < 1000000 AND c.layout IS NULL AND c.flag = 0

    UNION ALL
    SELECT 'warning', 'refill_blocked', name,
           format('Process %s holds a lock that stops refills, and %s values are left in memory. The fix ends its session.', blocking_pid, values_in_memory),
           format('SELECT pg_catalog.pg_terminate_backend(%s, 5000);', blocking_pid)
    FROM @extschema@.seg_sequences WHERE blocking_pid > 0
$$;
COMMENT ON FUNCTION segseq_check_refills IS 'segseq internal: finds refills that are late, or cannot run';

CREATE FUNCTION segseq_check_replication() RETURNS SETOF segseq_finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH published AS MATERIALIZED (
        SELECT p.pubname, t.relid FROM pg_publication p, pg_get_publication_tables(p.pubname) t
    )
    SELECT 'warning', 'config_not_published', min(d.name),
           format('Publication %I carries %s but not increment_config, so a subscriber would repeat their IDs after a cutover.',
               p.pubname, @extschema@.segseq_list(array_agg(DISTINCT d.relation::text))),
           format('ALTER PUBLICATION %I ADD TABLE %s;', p.pubname, c.tableoid::regclass)
    FROM published p
    JOIN @extschema@.seg_columns d ON d.relation = p.relid
    -- With stripes or servers, a subscriber has values of its own.
    JOIN @extschema@.increment_config c ON c.table_name = d.name AND c.node_total = 1 AND c.servers IS NULL
    WHERE NOT EXISTS (SELECT FROM published o WHERE o.pubname = p.pubname AND o.relid = c.tableoid)
    GROUP BY p.pubname, c.tableoid

    UNION ALL
    SELECT CASE WHEN bool_or(waited_for) THEN 'notice' ELSE 'warning' END, 'async_standby', NULL,
           format('Refills do not wait for standby %s. A failover to it can repeat the values of the refills that it had not received. '
               'Make it synchronous, or run the fix on it after promotion and before any insert, to skip ten refills ahead.',
               @extschema@.segseq_list(array_agg(quote_ident(application_name) ORDER BY application_name) FILTER (WHERE NOT waited_for))),
           format('SELECT table_name, %1$s.seg_setval(table_name, start_value + least('
               '10::bigint * greatest(offset_value, max_offset) * node_total * CASE WHEN routable THEN table_total ELSE 1 END, '
               '(max_value - start_value) / 100)) FROM %1$s.increment_config '
               'WHERE flag = 0 AND layout IS NULL AND servers IS NULL AND start_value <= max_value;',
               @extschema@.segseq_schema())
    FROM pg_stat_replication r
    CROSS JOIN LATERAL (
        SELECT r.sync_state <> 'async' AND coalesce(current_setting('segseq.wait_for_standby', true)::boolean, true)
    ) facts (waited_for)
    WHERE r.state IN ('catchup', 'streaming') AND r.replay_lsn IS NOT NULL AND NOT pg_is_in_recovery()
      AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical')
    HAVING NOT bool_and(waited_for)
$$;
COMMENT ON FUNCTION segseq_check_replication IS 'segseq internal: finds replicas that would repeat values if they took over';
