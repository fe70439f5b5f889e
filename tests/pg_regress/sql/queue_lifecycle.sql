-- An entry's life: push, claim, extend, release, ack, death and requeue.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_queue_create('jobs', max_attempts => 2);
CREATE VIEW entries AS SELECT seq, state, payload, attempts FROM seg_queue_entries('jobs');
CREATE VIEW counts AS SELECT ready, leased, dead, delayed, finished, oldest_age >= '0' AS has_age FROM seg_queues WHERE queue = 'jobs';
TABLE counts;

SELECT seg_queue_push('jobs', '{"to": "a"}');
SELECT seg_queue_push('jobs', '"later"', delay => '1 day');
SELECT seg_queue_push_batch('jobs', ARRAY['2', 'null', '[4]']::jsonb[]);
SELECT * FROM seg_queue_push_batch('jobs', '{}');

CREATE TABLE held AS SELECT * FROM seg_queue_claim('jobs', '1 hour', 3, 'host-a');
SELECT seq, payload, attempts, timeout - now() BETWEEN '59 min' AND '1 hour' AS leased_for_an_hour FROM held;
SELECT DISTINCT worker FROM seg_queue_entries('jobs', 'leased');
TABLE entries;
TABLE counts;

-- Only the token counts, and only once.
SELECT seg_queue_ack('jobs', seq, token + 1), seg_queue_ack('jobs', 99, token) FROM held WHERE seq = 0;
SELECT seg_queue_ack('jobs', 4, 0), seg_queue_extend('jobs', 1, 0, '1 s'), seg_queue_release('jobs', 1, 0);
SELECT seg_queue_ack('jobs', seq, token), seg_queue_ack('jobs', seq, token) FROM held WHERE seq = 0;
SELECT seg_queue_extend('jobs', seq, token, '2 days') FROM held WHERE seq = 2;
SELECT timeout - now() > '1 day' AS extended FROM seg_queue_entries('jobs') WHERE seq = 2;

-- What is given back comes first again, in the order of seq, and its token is void.
SELECT seg_queue_release('jobs', seq, token) FROM held WHERE seq = 3;
SELECT seg_queue_release('jobs', seq, token) FROM held WHERE seq = 2;
SELECT seg_queue_ack('jobs', seq, token) FROM held WHERE seq = 2;
TRUNCATE held;
INSERT INTO held SELECT * FROM seg_queue_claim('jobs', '1 hour') RETURNING seq, attempts;
INSERT INTO held SELECT * FROM seg_queue_claim('jobs', '1 hour', 10) RETURNING seq, attempts;

-- After its last attempt an entry is dead, whatever the delay.
SELECT seq, seg_queue_release('jobs', seq, token, '1 day') FROM held ORDER BY seq;
TABLE entries;
SELECT count(*) FROM seg_queue_claim('jobs', '1 hour', 10);
SELECT seq FROM seg_queue_entries('jobs', 'dead', after => 2, count => 1);
SELECT seg_queue_requeue('jobs', '{3, 4}');
SELECT seg_queue_requeue('jobs');
TABLE entries;

-- A batch leaves out what is swapped, repeated or unknown.
SELECT count(*) FROM seg_queue_push_batch('jobs', '{5, 6}');
TRUNCATE held;
INSERT INTO held SELECT * FROM seg_queue_claim('jobs', '1 hour', 10) RETURNING seq;
SELECT seg_queue_ack_batch('jobs', '{6, 2, 3, 5, 5, 77}', ARRAY[t[4], t[2], t[1], t[3], t[3], t[3]])
FROM (SELECT array_agg(token ORDER BY seq) AS t FROM held) tokens;

-- Purging does not set seq back.
SELECT seg_queue_purge('jobs', older_than => '1 day');
SELECT seg_queue_purge('jobs', 'delayed');
SELECT seg_queue_purge('jobs');
SELECT seg_queue_push('jobs', '7');

-- All in one statement, with a payload that is stored out of line.
CREATE TABLE big AS SELECT jsonb_agg(sha256(n::text::bytea)::text) AS payload FROM generate_series(1, 5000) n;
SELECT seg_queue_push('jobs', payload) FROM big;
DELETE FROM big;
VACUUM big;
SELECT seq, seg_queue_ack('jobs', seq, token), length(payload::text) FROM seg_queue_claim('jobs', '1 s', 2);
TABLE counts;

-- Settings change in place.
SELECT seg_queue_alter('jobs', retain => '36 hours', notify => true);
SELECT max_attempts, retain::text, gapless, notify, relation FROM seg_queues;
SELECT seg_queue_alter('jobs', max_attempts => 0, retain => '0');
SELECT max_attempts, retain, gapless, notify FROM seg_queues;

-- Usable in the transaction that creates it; created again, it starts again.
BEGIN;
SELECT seg_queue_drop('jobs');
SELECT seg_queue_create('jobs', gapless => false);
SELECT seg_queue_push_batch('jobs', '{0, 1}');
SELECT seq FROM seg_queue_claim('jobs', '1 s');
COMMIT;
SELECT seg_queue_drop('jobs');
SELECT count(*) FROM pg_class WHERE relnamespace = 'seg_queue'::regnamespace;
