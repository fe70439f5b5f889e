-- An operator's changes to entries. They need the caller's own rights on the table.

CREATE FUNCTION seg_queue_requeue(queue text, seqs bigint[] DEFAULT NULL)
RETURNS SETOF bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store segseq_internal.stores := segseq_internal.store_of('queue', queue);
BEGIN
    RETURN QUERY EXECUTE format($sql$
        WITH revived AS (
            UPDATE %s SET lane = 't', leased = false, attempts = 0, timeout = clock_timestamp()
            WHERE lane = 'l' AND timeout <= $1 AND ($2 IS NULL OR seq = ANY ($2))
            RETURNING seq)
        SELECT seq FROM revived ORDER BY seq
        $sql$, store.relation) USING clock_timestamp(), seqs;
    IF FOUND AND (store.settings::jsonb -> 'notify')::boolean THEN
        PERFORM pg_notify(queue, '');
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_requeue IS 'makes dead entries ready again with no attempts, all or the given ones, and returns their seqs';

CREATE FUNCTION seg_queue_purge(queue text, only_state text DEFAULT NULL, older_than interval DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    removed bigint;
BEGIN
    PERFORM segseq_internal.queue_require_state(only_state);
    PERFORM segseq_internal.store_require('older_than', older_than, older_than >= '0', 'zero or more')
    WHERE older_than IS NOT NULL;
    EXECUTE format($sql$
        DELETE FROM %s
        WHERE ($2 IS NULL OR %s(lane, leased, timeout, $1) = $2) AND ($3 IS NULL OR pushed_at <= $1 - $3)
        $sql$, (segseq_internal.store_of('queue', queue)).relation, 'segseq_internal.queue_state')
    USING clock_timestamp(), only_state, older_than;
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;

COMMENT ON FUNCTION seg_queue_purge IS 'deletes all entries, or those of a state or an age, and returns how many; seq goes on';

CREATE FUNCTION seg_queue_trim(queue text)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store segseq_internal.stores := segseq_internal.store_of('queue', queue);
    removed bigint;
BEGIN
    EXECUTE format('DELETE FROM %s WHERE lane = ''f'' AND timeout <= $1', store.relation)
    USING clock_timestamp() - segseq_internal.queue_retention(store.settings);
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;

COMMENT ON FUNCTION seg_queue_trim IS 'deletes the finished entries that are past retention, as acks do bit by bit, and returns how many';
