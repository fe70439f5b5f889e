-- seg_sequences and seg_backends.

-- A pool's rate counts slots, and a time-based sequence is used up by the clock.
CREATE FUNCTION segseq_internal.time_left(config increment_config, next_value bigint, rate double precision) RETURNS interval
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT justify_hours(make_interval(secs => round(least(greatest(seconds, 0), 3e12))))
    FROM (
        SELECT CASE WHEN config.layout IS NULL
            THEN (config.max_value::float8 + 1 - next_value)
                / nullif(rate * config.node_total * CASE WHEN config.routable THEN config.table_total ELSE 1 END, 0)
            ELSE date_part('epoch', segseq_internal.layout_time(config.layout, config.layout_spec, config.max_value + 1))
                - date_part('epoch', segseq_internal.layout_time(config.layout, config.layout_spec, next_value))
        END
    ) remaining (seconds)
    -- More would overflow an interval. The planner may compute the result before this filter.
    WHERE seconds < 3e12
$$;
COMMENT ON FUNCTION segseq_internal.time_left IS 'segseq internal: how long a sequence lasts at its present rate';

CREATE VIEW seg_sequences AS
SELECT c.table_name::text AS name,
       c.table_total AS shards,
       coalesce(p.step, c.offset_value)::bigint AS step,
       n.next_value,
       coalesce(p.values_in_memory, 0) AS values_in_memory,
       least(round(100.0 * n.next_value / (CASE WHEN c.layout IS NULL THEN c.max_value ELSE segseq_internal.last_value(c) END + 1), 2), 100.00) AS percent_used,
       coalesce(p.rate, 0) AS rate,
       CASE WHEN p.rate > 0 OR c.layout IS NOT NULL THEN segseq_internal.time_left(c, n.next_value, p.rate) END AS time_to_exhaustion,
       coalesce(p.draws, 0) AS draws,
       coalesce(p.refills, 0) AS refills,
       coalesce(p.waits, 0) AS waits,
       p.last_refill,
       p.last_error,
       p.blocking_pid,
       c.start_value AS mark,
       c.max_value,
       c.flag <> 0 AS is_void,
       CASE WHEN c.servers IS NOT NULL THEN segseq_internal.server_health(c.table_name) END AS server_health
FROM segseq_internal.configs() c
LEFT JOIN segseq_internal.pools() p ON p.name = c.table_name
CROSS JOIN LATERAL (
    SELECT greatest(coalesce(p.next_value, c.start_value), segseq_internal.value_at(c, now()))
) n (next_value);

COMMENT ON VIEW seg_sequences IS 'segseq: the state of each sequence on this server';
COMMENT ON COLUMN seg_sequences.name IS 'the sequence';
COMMENT ON COLUMN seg_sequences.shards IS 'number of shard tables; 0 if not sharded';
COMMENT ON COLUMN seg_sequences.step IS 'how many values a refill grants at present';
COMMENT ON COLUMN seg_sequences.next_value IS 'the next value of the pool; the mark if the pool is empty';
COMMENT ON COLUMN seg_sequences.values_in_memory IS 'how many values can be drawn without a refill';
COMMENT ON COLUMN seg_sequences.percent_used IS 'next_value as a share of the last value allowed';
COMMENT ON COLUMN seg_sequences.rate IS 'recent draws a second';
COMMENT ON COLUMN seg_sequences.time_to_exhaustion IS 'how long it lasts at that rate; NULL if idle, or beyond 95,000 years';
COMMENT ON COLUMN seg_sequences.draws IS 'values drawn since the pool was made';
COMMENT ON COLUMN seg_sequences.refills IS 'ranges granted since the pool was made';
COMMENT ON COLUMN seg_sequences.waits IS 'how often a caller waited for a refill since the pool was made';
COMMENT ON COLUMN seg_sequences.last_refill IS 'when the last range was granted';
COMMENT ON COLUMN seg_sequences.last_error IS 'why the last refill failed; NULL if it did not';
COMMENT ON COLUMN seg_sequences.blocking_pid IS 'the process whose lock holds up the refill';
COMMENT ON COLUMN seg_sequences.mark IS 'the first value never granted to anyone';
COMMENT ON COLUMN seg_sequences.max_value IS 'the last value allowed';
COMMENT ON COLUMN seg_sequences.is_void IS 'whether it refuses to be drawn from';
COMMENT ON COLUMN seg_sequences.server_health IS 'the state of each of its servers, as last seen';

CREATE VIEW seg_backends AS
SELECT pid, name, next_value, end_value FROM segseq_internal.segments();

COMMENT ON VIEW seg_backends IS 'segseq: the segment that each running statement holds';
COMMENT ON COLUMN seg_backends.pid IS 'the backend';
COMMENT ON COLUMN seg_backends.name IS 'the sequence';
COMMENT ON COLUMN seg_backends.next_value IS 'the next value of its segment';
COMMENT ON COLUMN seg_backends.end_value IS 'where the segment ends; this value is not in it';
