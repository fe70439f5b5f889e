-- seg_check: standbys that could lose a mark, and skips that are due.

-- A commit waits for the first of the standbys in a priority list, and for any of those in a quorum.
CREATE FUNCTION segseq_internal.lossy_standbys() RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(quote_ident(application_name) ORDER BY application_name)
    FROM (SELECT *, count(*) FILTER (WHERE sync_state = 'quorum') OVER () AS members FROM pg_stat_replication) r
    WHERE r.state IN ('catchup', 'streaming') AND r.replay_lsn IS NOT NULL AND NOT pg_is_in_recovery()
      AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical')
      AND (coalesce(current_setting('segseq.wait_for_standby', true)::boolean, true)
           AND (r.sync_state = 'sync' OR r.sync_state = 'quorum' AND r.members
                <= substring(current_setting('synchronous_standby_names') FROM '(?i)^[[:space:]]*any[[:space:]]+([0-9]+)')::numeric)
          ) IS NOT TRUE
$$;
COMMENT ON FUNCTION segseq_internal.lossy_standbys IS 'segseq internal: the standbys that a refill need not wait for; NULL if there are none';

-- A step is never more than a thousandth of what is left.
CREATE FUNCTION segseq_internal.suggested_skip(config increment_config, rate double precision) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(ceil(coalesce(rate, 0) * 600)::numeric + 10 * step, greatest(room / 10, 1))::bigint
    FROM (SELECT (config.max_value - config.start_value) / segseq_internal.slot_spacing(config)) rest (room),
         least(greatest(config.offset_value, config.max_offset), greatest(room / 1000, 1)) step
$$;
COMMENT ON FUNCTION segseq_internal.suggested_skip IS
    'segseq internal: ten minutes of draws and ten of the largest steps, but at most a tenth of the values that are left';

CREATE FUNCTION segseq_internal.check_replication() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH lossy (standbys) AS MATERIALIZED (SELECT segseq_internal.lossy_standbys())
    SELECT CASE WHEN c.failover_skip > 0 THEN 'notice' ELSE 'warning' END, 'async_standby', c.table_name::text,
           format('Refills do not always wait for standby %s, so a failover to it can lose the latest marks. %s',
               segseq_internal.list(standbys),
               CASE WHEN c.failover_skip > 0
                    THEN format('The sequence would then skip %s values. Its rate and step suggest %s.', c.failover_skip, suggested)
                    ELSE 'The sequence would then repeat values, as it has no failover_skip.' END),
           segseq_internal.update_sql(c.table_name, 'failover_skip = ' || greatest(c.failover_skip, suggested))
    FROM lossy, @extschema@.increment_config c
    LEFT JOIN segseq_internal.pools() p ON p.name = c.table_name,
         segseq_internal.suggested_skip(c, p.rate) suggested
    -- The clock or the servers keep the other sequences from going back.
    WHERE (TABLE lossy) IS NOT NULL AND c.flag = 0 AND c.layout IS NULL AND c.servers IS NULL

    UNION ALL
    SELECT CASE WHEN fits THEN 'warning' ELSE 'error' END, 'skip_due', c.table_name::text,
           format('After a failover or recovery, the mark must skip from %s to %s. %s', c.start_value, mark,
               CASE WHEN fits THEN 'The next draw does that, but a dump, an upgrade or a cutover before then would forget it.'
                    ELSE format('Its max_value is %s, so draws fail.', c.max_value) END),
           CASE WHEN fits THEN format('SELECT * FROM %s;', segseq_internal.call_sql('seg_skip', '0', quote_literal(c.table_name)))
                ELSE segseq_internal.comment_sql(
                    'Raise max_value, after widening the columns if need be. Or lower failover_skip, if fewer values were lost.') END
    FROM @extschema@.increment_config c, segseq_internal.mark_after_skip(c) mark, segseq_internal.has_room(c, 0) fits
    WHERE c.failover_skip > 0 AND mark > c.start_value
$$;
COMMENT ON FUNCTION segseq_internal.check_replication IS
    'segseq internal: finds standbys whose promotion could lose a mark, and skips that have not been made yet';
