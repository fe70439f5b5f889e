-- Failing, backing off, cancelling, and changing max_attempts.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_queue_create('jobs', max_attempts => 5);
CREATE VIEW errors AS SELECT seq, state, attempts, error, failed_at <= clock_timestamp() AS dated FROM seg_queue_errors('jobs');
SELECT parts.part AS stored FROM segseq_internal.store_of('queue', 'jobs') s, segseq_internal.queue_parts(s.relation, s.settings) parts
WHERE role = 'errors' \gset

-- The backoff doubles up to its limit, and the last attempt leaves the entry dead.
CREATE FUNCTION fail_once(OUT attempt integer, OUT minutes numeric, OUT new_state text) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE seg_queue.jobs SET timeout = now() - interval '1 day' WHERE lane = 't';
    SELECT attempts INTO attempt FROM seg_queue_claim('jobs', '1 hour') WHERE seg_queue_fail('jobs', seq, token, 'no route ' || attempts, true, '10 min', '1 hour');
    SELECT round(extract(epoch FROM timeout - clock_timestamp()) / 60), state INTO minutes, new_state FROM seg_queue_entries('jobs');
END $$;
SELECT seg_queue_push('jobs', '0');
SELECT fail_once() FROM generate_series(1, 5);
TABLE errors;
SELECT severity, code, name, problem, fix FROM seg_check();

-- An error outlives a requeue and a rename, and goes with its entry.
SELECT seg_queue_requeue('jobs');
ALTER TABLE seg_queue.jobs RENAME TO renamed;
SELECT seq, state, error FROM seg_queue_errors('renamed');
ALTER TABLE seg_queue.renamed RENAME TO jobs;
SELECT seg_queue_fail('jobs', seq, token + 1, 'wrong token'), seg_queue_fail('jobs', seq, token, 'again', backoff => '0'),
       seg_queue_fail('jobs', seq, token, 'void token')
FROM seg_queue_claim('jobs', '1 hour');
TABLE errors;
SELECT seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 hour');
SELECT count(*) FROM :stored;
SELECT seg_queue_push('jobs', '1');
SELECT seg_queue_fail('jobs', seq, token, 'hopeless', retry => false) FROM seg_queue_claim('jobs', '1 hour');
TABLE errors;
SELECT seg_queue_purge('jobs', 'dead');
SELECT count(*) FROM :stored;

-- Thousands of attempts do not overflow the backoff.
SELECT seg_queue_alter('jobs', max_attempts => 0), seg_queue_push('jobs', '2');
UPDATE seg_queue.jobs SET attempts = 5000;
SELECT fail_once();

-- A changed max_attempts binds the entries that exist.
SELECT seg_queue_alter('jobs', max_attempts => 3);
TABLE errors;
SELECT count(*) FROM seg_queue_claim('jobs', '1 hour');
SELECT seg_queue_purge('jobs'), seg_queue_alter('jobs', max_attempts => 1);
SELECT count(*) FROM seg_queue_push_batch('jobs', '{3, 4, 5}');
CREATE TABLE held AS SELECT * FROM seg_queue_claim('jobs', '1 hour', 3);
SELECT seg_queue_release('jobs', seq, token) FROM held WHERE seq = 3;
SELECT seg_queue_alter('jobs', max_attempts => 5);
SELECT seg_queue_release('jobs', seq, token) FROM held WHERE seq = 4;
SELECT seg_queue_extend('jobs', seq, token, '1 microsecond') FROM held WHERE seq = 5;
SELECT seq, state FROM seg_queue_entries('jobs');

-- Cancelling finishes all but a leased entry, voids the token, and leaves no hole.
SELECT seg_queue_create('kept', max_attempts => 1, retain => '1 day');
SELECT count(*) FROM seg_queue_push_batch('kept', '{0, 1, 2}');
SELECT seg_queue_push('kept', '3', '1 day');
SELECT seq FROM seg_queue_claim('kept', '1 hour');
SELECT token FROM seg_queue_claim('kept', '1 microsecond') \gset
SELECT seq, state, seg_queue_cancel('kept', seq) FROM seg_queue_entries('kept');
SELECT seg_queue_ack('kept', 1, :token), seg_queue_cancel('kept', 2), seg_queue_cancel('kept', 99);
SELECT seq FROM seg_queue_tail('kept');
SELECT seg_queue_cancel('jobs', 3);
SELECT seq FROM seg_queue_entries('jobs');

SELECT seg_queue_fail('jobs', 1, 1, NULL);
SELECT seg_queue_fail('jobs', 1, 1, repeat('x', 2000000));
SELECT seg_queue_fail('jobs', 1, 1, 'x', backoff => '-1 s');
SELECT seg_queue_claim_wait('jobs', '1 hour', '-1 s');
SELECT seg_queue_claim_wait('nothing', '1 hour', '10 s');
SELECT seq FROM seg_queue_claim_wait('jobs', '1 hour', '10 s');
SELECT seq FROM seg_queue_claim_wait('kept', '1 hour', '1 ms');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT seq FROM seg_queue_claim_wait('jobs', '1 hour', '0');
SELECT seq FROM seg_queue_claim_wait('jobs', '1 hour', '1 s');
ROLLBACK;

SELECT seg_queue_drop('jobs'), seg_queue_drop('kept');
SELECT count(*) FROM pg_class WHERE relnamespace = 'seg_queue'::regnamespace;
