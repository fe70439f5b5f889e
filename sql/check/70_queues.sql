-- seg_check: queues and their readers, as far as the caller may read them.

CREATE FUNCTION segseq_internal.check_queues() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT 'warning', 'queue_dead_entries', s.name::text COLLATE "default",
           format('Queue "%s" has %s dead %s, which no consumer will get. seg_queue_errors tells why they failed. '
               'Once the cause is gone, the fix makes them ready again; seg_queue_purge deletes them instead.',
               s.name, dead, CASE dead WHEN '1' THEN 'entry' ELSE 'entries' END),
           format('SELECT %s;', segseq_internal.call_sql('seg_queue_requeue', quote_literal(s.name)))
    FROM segseq_internal.stores s, segseq_internal.queue_glance(s.name, 'dead') AS glance (dead)
    WHERE s.kind = 'queue' AND dead > '0'

    UNION ALL
    SELECT 'warning', 'reader_stalled', queue,
           format('Reader "%s" of queue "%s" has not read since %s, and its lag is %s. The queue keeps every entry for it, so it grows.',
               reader, queue, date_trunc('second', coalesce(read_at, subscribed_at)), lag),
           segseq_internal.comment_sql(format('Start the reader again. If it is gone for good: SELECT %s;',
               segseq_internal.call_sql('seg_queue_unsubscribe', quote_literal(queue), quote_literal(reader))))
    FROM segseq_internal.queue_readers
    WHERE lag > 0 AND coalesce(read_at, subscribed_at) < clock_timestamp() - retain

    UNION ALL
    SELECT 'notice', 'queue_not_checked', NULL,
           format('Role %I may not read queue %s, so dead entries and stalled readers there go unnoticed.',
               current_user, segseq_internal.list(array_agg(quote_ident(name) ORDER BY name))),
           string_agg(format('SELECT %s;', segseq_internal.call_sql('seg_queue_grant', quote_literal(name), quote_literal(current_user), '''read''')),
               ' ' ORDER BY name)
    FROM segseq_internal.stores
    WHERE kind = 'queue' AND NOT has_table_privilege(relation, 'SELECT')
    HAVING count(*) > 0
$$;
COMMENT ON FUNCTION segseq_internal.check_queues IS 'segseq internal: finds dead entries, and readers that have stopped';
