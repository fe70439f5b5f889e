-- Reading queues.

CREATE FUNCTION segseq_internal.queue_state(lane "char", leased boolean, timeout timestamptz, at timestamptz)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN lane = 'f' THEN 'finished'
    WHEN timeout <= at THEN CASE lane WHEN 'l' THEN 'dead' ELSE 'ready' END
    WHEN leased THEN 'leased'
    ELSE 'delayed'
END;

COMMENT ON FUNCTION segseq_internal.queue_state IS 'segseq: the state of an entry at an instant';

CREATE FUNCTION segseq_internal.queue_retention(settings jsonb)
RETURNS interval LANGUAGE sql STABLE PARALLEL SAFE
RETURN make_interval(
    hours => ((settings ->> 'retain_us')::bigint / 3600000000)::integer,
    secs => (settings ->> 'retain_us')::bigint % 3600000000 / 1e6);

COMMENT ON FUNCTION segseq_internal.queue_retention IS 'segseq: how long a queue keeps finished entries; 0 if it does not';

CREATE FUNCTION segseq_internal.queue_require_state(state text)
RETURNS void LANGUAGE sql STRICT
RETURN segseq_internal.store_require('state', state, state IN ('ready', 'delayed', 'leased', 'dead', 'finished'),
    'ready, delayed, leased, dead or finished');

COMMENT ON FUNCTION segseq_internal.queue_require_state IS 'segseq: refuses a word that is not the state of an entry';

CREATE FUNCTION segseq_internal.queue_inspect(queue text, subject text)
RETURNS jsonb LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_inspect';

COMMENT ON FUNCTION segseq_internal.queue_inspect IS
    'segseq: a queue''s "counts", its "dead" entries, its "readers" or the position of the "slowest"; it runs no code of the queue''s owner as the caller';

CREATE FUNCTION segseq_internal.queue_glance(queue text, subject text, OUT facts jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    facts := segseq_internal.queue_inspect(queue, subject);
    -- Rolling back frees the locks, of which a view of all queues would need too many.
    RAISE SQLSTATE 'SEG00';
EXCEPTION WHEN SQLSTATE 'SEG00' OR insufficient_privilege OR undefined_object OR object_not_in_prerequisite_state THEN
    RETURN;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_glance IS
    'segseq: queue_inspect for a list of queues; NULL for one that the caller may not read, that cannot be used, or that was dropped meanwhile';

CREATE FUNCTION segseq_internal.queue_list(queue text, only_state text, after bigint, count bigint, horizon timestamptz, slowest bigint)
RETURNS TABLE (seq bigint, state text, payload jsonb, attempts integer, worker text, pushed_at timestamptz, timeout timestamptz)
LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_list';

COMMENT ON FUNCTION segseq_internal.queue_list IS
    'segseq: the entries in a state, or in any if that is empty; it leaves out those up to the slowest reader that were finished by the horizon';

CREATE FUNCTION segseq_internal.queue_newest(queue text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_newest';

COMMENT ON FUNCTION segseq_internal.queue_newest IS 'segseq: the last seq that was pushed to a gapless queue; -1 before the first';

CREATE FUNCTION seg_queue_tail(queue text, after bigint DEFAULT -1, count integer DEFAULT 100)
RETURNS TABLE (seq bigint, payload jsonb, pushed_at timestamptz)
LANGUAGE plpgsql ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    settings jsonb := (segseq_internal.store_of('queue', queue)).settings;
    retention interval := segseq_internal.queue_retention(settings);
    slowest bigint := coalesce(segseq_internal.queue_inspect(queue, 'slowest')::bigint, 9223372036854775807);
    horizon timestamptz := clock_timestamp() - retention;
    newest bigint;
    resume bigint;
BEGIN
    PERFORM segseq_internal.store_require('after', after, after >= -1, 'at least -1'),
            segseq_internal.store_require('count', count, count >= 1, 'at least 1');
    IF NOT (settings -> 'gapless')::boolean OR retention = '0' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tail queue "%s"', queue),
            DETAIL = CASE WHEN (settings -> 'gapless')::boolean
                THEN 'It does not retain finished entries, so a reader would miss them.'
                ELSE 'It is not gapless, so its entries do not commit in the order of seq.' END;
    END IF;

    -- Read first: an entry up to this one that the next query does not find is gone for good.
    newest := segseq_internal.queue_newest(queue);
    IF newest <= after THEN
        RETURN;
    END IF;

    -- Stop before a hole; the next call reports it.
    RETURN QUERY SELECT e.seq, e.payload, e.pushed_at
    FROM segseq_internal.queue_list(queue, '', after, least(count, newest - after), horizon, slowest) WITH ORDINALITY e
    WHERE e.seq = after + e.ordinality;
    IF NOT FOUND THEN
        resume := (SELECT e.seq - 1 FROM segseq_internal.queue_list(queue, '', after, 1, horizon, slowest) e);
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('queue "%s" no longer has entry %s', queue, after + 1),
            DETAIL = 'The entry is past retention, or was purged.',
            HINT = format('To skip what is lost, pass after => %s.', coalesce(resume, newest));
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_tail IS 'reads a gapless, retaining queue as a log; fails rather than skip an entry';

CREATE FUNCTION seg_queue_entries(queue text, only_state text DEFAULT NULL, after bigint DEFAULT -1, count integer DEFAULT NULL)
RETURNS TABLE (seq bigint, state text, payload jsonb, attempts integer, worker text, pushed_at timestamptz, timeout timestamptz)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.queue_require_state(only_state), segseq_internal.store_require('after', after);
    PERFORM segseq_internal.store_require('count', count, count >= 1, 'at least 1') WHERE count IS NOT NULL;
    PERFORM segseq_internal.store_of('queue', queue);
    RETURN QUERY SELECT * FROM segseq_internal.queue_list(
        queue, coalesce(only_state, ''), after, coalesce(count, 9223372036854775807), '-infinity', -1);
END $$;

COMMENT ON FUNCTION seg_queue_entries IS 'lists the entries of a queue, or those that are ready, delayed, leased, dead or finished';

CREATE FUNCTION seg_queue_errors(queue text)
RETURNS TABLE (seq bigint, state text, attempts integer, error text, failed_at timestamptz)
LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_errors IS 'lists the latest failure of each unfinished entry that has one';

CREATE VIEW seg_queues AS
SELECT s.name::text AS queue, c.ready, c.leased, c.dead, c.delayed, c.finished, c.oldest_age, c.oldest_ready_age,
       nullif((s.settings::jsonb -> 'max_attempts')::integer, 0) AS max_attempts,
       nullif(justify_hours(segseq_internal.queue_retention(s.settings::jsonb)), '0') AS retain,
       (s.settings::jsonb -> 'gapless')::boolean AS gapless,
       (s.settings::jsonb -> 'notify')::boolean AS notify,
       s.owner, s.relation, s.settings::jsonb ? 'log' AS log
FROM segseq_internal.stores s
CROSS JOIN LATERAL jsonb_to_record(segseq_internal.queue_glance(s.name, 'counts'))
    c (ready bigint, leased bigint, dead bigint, delayed bigint, finished bigint, oldest_age interval, oldest_ready_age interval)
WHERE s.kind = 'queue';

COMMENT ON VIEW seg_queues IS 'the queues with their settings, and the counts of those that the caller may read';
COMMENT ON COLUMN seg_queues.oldest_age IS 'since the push of the oldest entry that is ready, leased or delayed';
COMMENT ON COLUMN seg_queues.oldest_ready_age IS 'since the push of the oldest entry that is ready';
COMMENT ON COLUMN seg_queues.log IS 'whether seg_queue_create_log made it; the entries of a log count as finished';
