-- seg_check: refills.

CREATE FUNCTION segseq_internal.check_refills() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'error', 'no_worker_slot', NULL,
           'No refill worker runs and no background worker slot is free, so draws will fail. The fix takes effect at the next restart. '
           'Apply it to every standby first, because a standby stops recovering if its value is lower than that of its primary.',
           format('/* On every standby first, and restart it. */ ALTER SYSTEM SET max_worker_processes = %s;', current_setting('max_worker_processes')::integer + 4)
    FROM segseq_internal.workers() WHERE running = 0 AND NOT free_slot AND NOT pg_is_in_recovery()

    UNION ALL
    SELECT 'warning', 'frequent_waits', s.name,
           format('Callers waited for a refill %s times in %s draws. The step cannot grow above %s.', s.waits, s.draws, greatest(c.offset_value, c.max_offset)),
           segseq_internal.update_sql(s.name, format('offset_value = %s, max_offset = DEFAULT', greatest(c.offset_value, 10000)))
    FROM @extschema@.seg_sequences s JOIN @extschema@.increment_config c ON c.table_name = s.name
    -- Many connections may wait for the first few refills of a healthy sequence.
    WHERE s.refills >= 10 AND s.waits >= 10 AND s.waits > s.draws / 1000
      AND greatest(c.offset_value, c.max_offset) < 1000000 AND c.layout IS NULL AND c.flag = 0

    UNION ALL
    SELECT 'warning', 'refill_blocked', name,
           format('Process %s holds a lock that stops refills, and %s values are left in memory. The fix ends its session.', blocking_pid, values_in_memory),
           format('SELECT pg_catalog.pg_terminate_backend(%s, 5000);', blocking_pid)
    FROM @extschema@.seg_sequences WHERE blocking_pid > 0

    -- Only the transaction manager knows whether it should commit.
    UNION ALL
    SELECT 'warning', 'refill_blocked', held.name,
           format('Prepared transaction %L has held a lock that stops refills since %s.', p.gid, date_trunc('second', p.prepared)),
           segseq_internal.comment_sql(format('End it with COMMIT PREPARED %1$L or ROLLBACK PREPARED %1$L.', p.gid))
    FROM pg_prepared_xacts p JOIN (
        SELECT name, transaction::text FROM segseq_internal.prepared_lockers() WHERE EXISTS (SELECT FROM pg_prepared_xacts)
        UNION
        SELECT NULL, own.transactionid::text FROM pg_locks own JOIN pg_locks l USING (virtualtransaction)
        WHERE own.pid IS NULL AND l.relation = '@extschema@.increment_config'::regclass
          AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock')
    ) held ON held.transaction = p.transaction::text
    WHERE p.database = current_database()

    UNION ALL
    SELECT 'warning', 'pools_overflow', NULL,
           format('In the last hour this server drew from more sequences than its %s pools can hold. '
                  'Draws are slower, and may leave gaps. The fix takes effect at the next restart.', pools),
           format('ALTER SYSTEM SET segseq.max_pools = %s;', least(4 * pools, 1048576))
    FROM segseq_internal.overflowed_pools() pools WHERE pools IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_internal.check_refills IS 'segseq internal: finds refills that are late, or cannot run';
