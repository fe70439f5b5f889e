-- A queue is an ordinary table: what its owner may do to it, and what is refused.
CREATE SCHEMA "Odd %s Place";
CREATE EXTENSION segseq SCHEMA "Odd %s Place";
\set SHOW_CONTEXT never

-- Nothing depends on search_path.
SET search_path = '';
SELECT "Odd %s Place".seg_queue_create('jobs', 1, '1 day'), "Odd %s Place".seg_gapless_create('jobs');
SELECT "Odd %s Place".seg_queue_push('jobs', '0'), "Odd %s Place".seg_gapless_next('jobs');
SELECT queue, ready, (SELECT count(*) FROM "Odd %s Place".seg_queue_tail(queue)) AS tail,
    (SELECT count(*) FROM "Odd %s Place".seg_queue_entries(queue, 'ready')) AS entries,
    "Odd %s Place".seg_queue_purge(queue, 'dead') AS purged
FROM "Odd %s Place".seg_queues;
SET search_path = public, "Odd %s Place";

-- Further indexes, constraints and AFTER triggers work.
CREATE UNIQUE INDEX once ON seg_queue.jobs ((payload ->> 'id')) WHERE lane <> 'f';
ALTER TABLE seg_queue.jobs ADD CONSTRAINT small CHECK (length(payload::text) < 20);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE NOTICE '% of %, % to %', TG_OP, NEW.seq, OLD.lane, NEW.lane; RETURN NEW; END$$;
CREATE TRIGGER tell AFTER INSERT OR UPDATE ON seg_queue.jobs FOR EACH ROW EXECUTE FUNCTION tell();
SELECT seg_queue_push('jobs', '{"id": 1}');
\set VERBOSITY terse
SELECT seg_queue_push('jobs', '{"id": 1}');
SELECT seg_queue_push('jobs', '"much too long for this queue"');
\set VERBOSITY default
SELECT seq, seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 hour', 2);
SELECT seg_queue_push('jobs', '{"id": 1}');
DROP TRIGGER tell ON seg_queue.jobs;

-- Claims and acks of large payloads, under deferred constraints.
SELECT seg_queue_create('large');
ALTER TABLE seg_queue.large ADD CONSTRAINT one_each UNIQUE (worker) DEFERRABLE INITIALLY DEFERRED;
SELECT count(*) FROM seg_queue_push_batch('large', ARRAY(
    SELECT jsonb_agg(md5(n::text) ORDER BY n) FROM generate_series(1, 20000) n GROUP BY n % 2 ORDER BY n % 2));
\set VERBOSITY terse
SELECT seq FROM seg_queue_claim('large', '1 hour', 2, 'same');
\set VERBOSITY default
SELECT seq, seg_queue_ack('large', seq, token), jsonb_array_length(payload), payload ->> 9999 AS last
FROM seg_queue_claim('large', '1 hour', 2, 'same');
SELECT seg_queue_drop('large');

-- It can be rewritten, and emptied.
VACUUM FULL seg_queue.jobs;
SELECT seq FROM seg_queue_claim('jobs', '1 hour');
TRUNCATE seg_queue.jobs;
SELECT seg_queue_push('jobs', '3');

-- Changes that it cannot work with are refused until they are undone.
CREATE TRIGGER tell BEFORE INSERT ON seg_queue.jobs FOR EACH ROW EXECUTE FUNCTION tell();
SELECT seg_queue_push('jobs', '4');
DROP TRIGGER tell ON seg_queue.jobs;
ALTER TABLE seg_queue.jobs ADD COLUMN extra int;
SELECT seg_queue_push('jobs', '4');
ALTER TABLE seg_queue.jobs DROP COLUMN extra, ALTER attempts TYPE text;
SELECT seq FROM seg_queue_claim('jobs', '1 hour');
ALTER TABLE seg_queue.jobs ALTER attempts TYPE int USING attempts::int;
SELECT oid::regclass AS lanes FROM pg_class WHERE relname LIKE 'segseq%lanes' \gset
DROP INDEX :lanes;
CREATE INDEX ON seg_queue.jobs (lane, timeout, seq) WHERE seq > 100;
SELECT seq FROM seg_queue_claim('jobs', '1 hour');
CREATE INDEX ON seg_queue.jobs (lane, timeout, seq);
SELECT seg_queue_push('jobs', '4');
SELECT seq FROM seg_queue_claim('jobs', '1 hour', 5);

-- It can be renamed, or dropped by hand.
ALTER TABLE seg_queue.jobs RENAME TO tasks;
SELECT seg_queue_create('jobs');
SELECT seg_queue_push('tasks', '5'), seg_queue_push('jobs', '0');
DROP TABLE seg_queue.jobs;
SELECT seg_queue_create('jobs');
SELECT seg_queue_push('jobs', '0');

-- Queues and counters are data: dropping the extension takes them only with CASCADE.
\set VERBOSITY terse
DROP EXTENSION segseq;
SET client_min_messages = warning;
DROP EXTENSION segseq CASCADE;
SELECT count(*) FROM pg_namespace WHERE nspname IN ('seg_queue', 'seg_gapless');
