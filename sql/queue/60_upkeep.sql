-- An operator's changes to entries. They need the caller's own rights on the table.
--
-- These functions set no search_path, as that would reach the triggers on the queue. So each qualifies
-- every name, or has a body whose names are bound when it is created.

CREATE FUNCTION segseq_internal.queue_revive(queue text, seqs bigint[], all_dead boolean)
RETURNS TABLE (seq bigint) LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_revive';

COMMENT ON FUNCTION segseq_internal.queue_revive IS 'segseq: the update of seg_queue_requeue';

CREATE FUNCTION seg_queue_requeue(queue text, seqs bigint[] DEFAULT NULL)
RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    store pg_catalog.record := segseq_internal.store_lock('queue', queue);
BEGIN
    IF pg_catalog.cardinality(seqs) OPERATOR(pg_catalog.>) 1000000 THEN
        RAISE program_limit_exceeded USING
            MESSAGE = pg_catalog.format('seqs has %s items, more than the limit of 1000000 for queue "%s"', pg_catalog.cardinality(seqs), queue),
            HINT = 'Pass them in several calls.';
    END IF;
    RETURN QUERY SELECT * FROM segseq_internal.queue_revive(queue, coalesce(seqs, '{}'), seqs IS NULL);
    IF FOUND AND (store.settings OPERATOR(pg_catalog.->) 'notify')::boolean THEN
        PERFORM pg_catalog.pg_notify(queue, '');
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_requeue IS 'makes dead entries ready again with no attempts, all or the given ones, and returns their seqs';

CREATE FUNCTION segseq_internal.queue_delete(queue text, only_state text, until timestamptz)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_delete';

COMMENT ON FUNCTION segseq_internal.queue_delete IS
    'segseq: deletes, up to the slowest reader, the entries in a state (any, if empty) that were pushed until then; with "expired", those finished until then';

CREATE FUNCTION seg_queue_purge(queue text, only_state text DEFAULT NULL, older_than interval DEFAULT NULL)
RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    SELECT segseq_internal.queue_require_state(only_state);
    SELECT segseq_internal.store_require('older_than', older_than, older_than >= '0', 'zero or more')
    WHERE older_than IS NOT NULL;
    SELECT segseq_internal.store_lock('queue', queue);
    SELECT segseq_internal.queue_delete(queue, coalesce(only_state, ''), coalesce(clock_timestamp() - older_than, 'infinity'));
END;

COMMENT ON FUNCTION seg_queue_purge IS 'deletes all entries, or those of a state or an age, up to the slowest reader, and returns how many; seq goes on';

CREATE FUNCTION seg_queue_trim(queue text)
RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    SELECT segseq_internal.queue_delete(queue, 'expired', clock_timestamp() - segseq_internal.queue_retention(settings))
    FROM segseq_internal.store_lock('queue', queue);
END;

COMMENT ON FUNCTION seg_queue_trim IS
    'deletes the finished entries that are past retention and that every reader has passed, and returns how many';
