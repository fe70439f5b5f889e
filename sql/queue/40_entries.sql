-- Producing and consuming.

CREATE FUNCTION seg_queue_push(queue text, payload jsonb, delay interval DEFAULT '0')
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_push IS 'appends an entry in the caller''s transaction, and returns its seq';

CREATE FUNCTION seg_queue_push_batch(queue text, payloads jsonb[], delay interval DEFAULT '0')
RETURNS SETOF bigint LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_push_batch IS 'appends entries in the caller''s transaction, and returns their seqs in order';

CREATE FUNCTION seg_queue_push_at_commit(queue text, payload jsonb, delay interval DEFAULT '0')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_push_at_commit IS 'appends an entry as the caller''s transaction commits, so that no other producer waits until then';

CREATE FUNCTION seg_queue_claim(queue text, lease interval, count integer DEFAULT 1, worker text DEFAULT NULL)
RETURNS TABLE (seq bigint, token bigint, payload jsonb, attempts integer, timeout timestamptz)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_claim IS 'leases the oldest free entries, each with a new token';

CREATE FUNCTION seg_queue_ack(queue text, seq bigint, token bigint)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_ack IS 'finishes an entry; false if the token is no longer valid';

CREATE FUNCTION seg_queue_ack_batch(queue text, seqs bigint[], tokens bigint[])
RETURNS SETOF bigint LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_ack_batch IS 'finishes entries, and returns the seqs of those whose token was still valid';

CREATE FUNCTION seg_queue_extend(queue text, seq bigint, token bigint, lease interval)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_extend IS 'renews a lease, so that it ends the given time from now; false if the token is no longer valid';

CREATE FUNCTION seg_queue_release(queue text, seq bigint, token bigint, delay interval DEFAULT '0')
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_release IS 'gives an entry back, free again after the delay; false if the token is no longer valid';

CREATE FUNCTION seg_queue_fail(
    queue text, seq bigint, token bigint, error text, retry boolean DEFAULT true,
    backoff interval DEFAULT '1 s', max_backoff interval DEFAULT '1 hour')
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_fail IS
    'records why an entry failed, and gives it back after a backoff that doubles with each attempt; false if the token is no longer valid';

CREATE FUNCTION seg_queue_cancel(queue text, seq bigint)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_queue_cancel IS 'finishes an entry that is ready, delayed or dead; false if it is leased, finished or gone';
