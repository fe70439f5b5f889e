-- Named readers. seg_queue_read is with the other function that waits.
-- A custom plan would copy a huge name before the library could refuse it.

CREATE FUNCTION segseq_internal.queue_set_reader(queue text, reader text, action text, after bigint)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_set_reader';

COMMENT ON FUNCTION segseq_internal.queue_set_reader IS 'segseq: does "subscribe", "seek" or "unsubscribe"; false if there was nothing to do';

CREATE FUNCTION seg_queue_subscribe(queue text, reader text, after bigint DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM segseq_internal.store_lock('queue', queue);
    PERFORM segseq_internal.queue_set_reader(queue, reader, 'subscribe', after);
END $$;

COMMENT ON FUNCTION seg_queue_subscribe IS 'adds a named reader at the oldest entry of a queue, or after a seq; does nothing if the reader exists';

CREATE FUNCTION seg_queue_seek(queue text, reader text, after bigint)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM segseq_internal.store_require('after', after), segseq_internal.store_lock('queue', queue);
    PERFORM segseq_internal.queue_set_reader(queue, reader, 'seek', after);
END $$;

COMMENT ON FUNCTION seg_queue_seek IS 'moves a named reader, so that it goes on with the entry after a seq';

CREATE FUNCTION seg_queue_unsubscribe(queue text, reader text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM segseq_internal.store_lock('queue', queue);
    IF NOT segseq_internal.queue_set_reader(queue, reader, 'unsubscribe', NULL) THEN
        RAISE NOTICE 'queue "%" has no reader "%", skipping', queue, reader;
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_unsubscribe IS 'removes a named reader, so that the queue no longer keeps entries for it';

CREATE VIEW segseq_internal.queue_readers AS
SELECT s.name::text COLLATE "default" AS queue, r.*, segseq_internal.queue_retention(s.settings::jsonb) AS retain
FROM segseq_internal.stores s
CROSS JOIN LATERAL jsonb_to_recordset(segseq_internal.queue_glance(s.name, 'readers'))
    r (reader text, "position" bigint, lag bigint, read_at timestamptz, subscribed_at timestamptz)
WHERE s.kind = 'queue';

CREATE VIEW seg_queue_readers AS
SELECT queue, reader, position, lag, read_at FROM segseq_internal.queue_readers;

GRANT SELECT ON seg_queue_readers, segseq_internal.queue_readers TO PUBLIC;

COMMENT ON VIEW segseq_internal.queue_readers IS 'segseq: seg_queue_readers, with what seg_check needs besides';
COMMENT ON VIEW seg_queue_readers IS 'the named readers of the queues that the caller may read';
COMMENT ON COLUMN seg_queue_readers.position IS 'the seq of the last entry that the reader has read';
COMMENT ON COLUMN seg_queue_readers.lag IS 'how many entries come after that one';
COMMENT ON COLUMN seg_queue_readers.read_at IS 'when the reader last read; NULL before its first read';
