-- An operator's changes to entries. They need the caller's own rights on the table.

CREATE FUNCTION segseq_internal.queue_forget_errors(queue text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_forget_errors';

COMMENT ON FUNCTION segseq_internal.queue_forget_errors IS 'segseq: deletes the errors of the entries that are finished or gone';

CREATE FUNCTION seg_queue_requeue(queue text, seqs bigint[] DEFAULT NULL)
RETURNS SETOF bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store record := segseq_internal.store_lock('queue', queue);
BEGIN
    IF cardinality(seqs) > 1000000 THEN
        RAISE program_limit_exceeded USING
            MESSAGE = format('seqs has %s items, more than the limit of 1000000 for queue "%s"', cardinality(seqs), queue),
            HINT = 'Pass them in several calls.';
    END IF;
    RETURN QUERY EXECUTE format($sql$
        WITH revived AS (
            UPDATE %s SET lane = 't', leased = false, attempts = 0, timeout = clock_timestamp()
            WHERE lane = 'l' AND timeout <= $1 AND ($2 IS NULL OR seq = ANY ($2))
            RETURNING seq)
        SELECT seq FROM revived ORDER BY seq
        $sql$, store.relation) USING clock_timestamp(), seqs;
    IF FOUND AND (store.settings -> 'notify')::boolean THEN
        PERFORM pg_notify(queue, '');
    END IF;
    PERFORM segseq_internal.queue_forget_errors(queue);
END $$;

COMMENT ON FUNCTION seg_queue_requeue IS 'makes dead entries ready again with no attempts, all or the given ones, and returns their seqs';

CREATE FUNCTION segseq_internal.queue_delete(queue text, relation regclass, condition text)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    removed bigint;
BEGIN
    EXECUTE format('DELETE FROM %s WHERE %s AND ($1 IS NULL OR seq <= $1)', relation, condition)
    USING segseq_internal.queue_inspect(queue, 'slowest')::bigint;
    GET DIAGNOSTICS removed = ROW_COUNT;
    PERFORM segseq_internal.queue_forget_errors(queue);
    RETURN removed;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_delete IS 'segseq: deletes the entries that meet a condition and that every reader has passed';

CREATE FUNCTION seg_queue_purge(queue text, only_state text DEFAULT NULL, older_than interval DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
DECLARE
    relation regclass;
BEGIN
    PERFORM segseq_internal.queue_require_state(only_state);
    PERFORM segseq_internal.store_require('older_than', older_than, older_than >= '0', 'zero or more')
    WHERE older_than IS NOT NULL;
    relation := (segseq_internal.store_lock('queue', queue)).relation;
    RETURN segseq_internal.queue_delete(queue, relation, format(
        '(%1$L IS NULL OR segseq_internal.queue_state(lane, leased, timeout, %2$L) = %1$L) AND pushed_at <= %3$L',
        only_state, clock_timestamp(), coalesce(clock_timestamp() - older_than, 'infinity')));
END $$;

COMMENT ON FUNCTION seg_queue_purge IS 'deletes all entries, or those of a state or an age, up to the slowest reader, and returns how many; seq goes on';

CREATE FUNCTION seg_queue_trim(queue text)
RETURNS bigint LANGUAGE sql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
    SELECT segseq_internal.queue_delete(queue, relation,
        format('lane = ''f'' AND timeout <= %L', clock_timestamp() - segseq_internal.queue_retention(settings)))
    FROM segseq_internal.store_lock('queue', queue)
$$;

COMMENT ON FUNCTION seg_queue_trim IS
    'deletes the finished entries that are past retention and that every reader has passed, and returns how many';
