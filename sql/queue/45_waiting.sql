-- Waiting for entries.
--
-- An attempt that finds nothing is rolled back, so that a waiter holds no lock which could stop
-- seg_queue_alter or another consumer. The two public functions set no search_path, as that would
-- reach the triggers on the queue. So they qualify every name, and use no operator.

-- A query of PL/pgSQL would copy a huge name into its plan before the library could refuse it.
CREATE FUNCTION segseq_internal.queue_deadline(queue text, wait interval, worker_or_reader text)
RETURNS timestamptz LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF greatest(octet_length(queue), octet_length(worker_or_reader)) > 8192 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'the name of a queue, a worker or a reader is longer than 8192 bytes';
    ELSIF wait = '0' THEN
        RETURN NULL;
    END IF;
    PERFORM segseq_internal.store_require('wait', wait, wait > '0', 'zero or more');
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot wait for queue "%s" above READ COMMITTED', left(queue, 100)),
            DETAIL = 'This transaction cannot see entries that are committed after it began.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED, or pass wait => ''0''.';
    END IF;
    RETURN clock_timestamp() + wait;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_deadline IS 'segseq: checks the arguments of a call that may wait, and says when the wait ends; NULL if the caller does not wait';

CREATE FUNCTION segseq_internal.queue_sleep(queue text, deadline timestamptz, as_reader boolean)
RETURNS timestamptz LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_sleep';

COMMENT ON FUNCTION segseq_internal.queue_sleep IS 'segseq: sleeps until a queue is worth another look; returns the deadline, or NULL once it has passed';

CREATE FUNCTION seg_queue_claim_wait(queue text, lease interval, wait interval, count integer DEFAULT 1, worker text DEFAULT NULL)
RETURNS TABLE (seq bigint, token bigint, payload jsonb, attempts integer, timeout timestamptz)
LANGUAGE plpgsql ROWS 10 AS $$
DECLARE
    deadline pg_catalog.timestamptz := segseq_internal.queue_deadline(queue, wait, worker);
BEGIN
    WHILE deadline IS NOT NULL LOOP
        BEGIN
            RETURN QUERY SELECT * FROM @extschema@.seg_queue_claim(queue, lease, count, worker);
            IF FOUND THEN
                RETURN;
            END IF;
            RAISE SQLSTATE 'SEG00';
        EXCEPTION WHEN SQLSTATE 'SEG00' THEN
            deadline := segseq_internal.queue_sleep(queue, deadline, false);
        END;
    END LOOP;
    RETURN QUERY SELECT * FROM @extschema@.seg_queue_claim(queue, lease, count, worker);
END $$;

COMMENT ON FUNCTION seg_queue_claim_wait IS 'leases the oldest free entries, and waits for one if there is none';

CREATE FUNCTION segseq_internal.queue_read(queue text, reader text, count integer, is_last_attempt boolean)
RETURNS TABLE (seq bigint, payload jsonb, pushed_at timestamptz)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'segseq_queue_read';

COMMENT ON FUNCTION segseq_internal.queue_read IS 'segseq: seg_queue_read without its wait';

CREATE FUNCTION seg_queue_read(queue text, reader text, count integer DEFAULT 100, wait interval DEFAULT '0')
RETURNS TABLE (seq bigint, payload jsonb, pushed_at timestamptz)
LANGUAGE plpgsql ROWS 100 AS $$
DECLARE
    deadline pg_catalog.timestamptz := segseq_internal.queue_deadline(queue, wait, reader);
BEGIN
    WHILE deadline IS NOT NULL LOOP
        BEGIN
            RETURN QUERY SELECT * FROM segseq_internal.queue_read(queue, reader, count, false);
            IF FOUND THEN
                RETURN;
            END IF;
            RAISE SQLSTATE 'SEG00';
        EXCEPTION WHEN SQLSTATE 'SEG00' THEN
            deadline := segseq_internal.queue_sleep(queue, deadline, true);
        END;
    END LOOP;
    RETURN QUERY SELECT * FROM segseq_internal.queue_read(queue, reader, count, true);
END $$;

COMMENT ON FUNCTION seg_queue_read IS 'returns the next entries of a named reader, whose position moves past them if the caller''s transaction commits';
