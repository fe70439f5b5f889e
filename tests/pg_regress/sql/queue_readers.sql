-- Logs and named readers.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE VIEW readers AS SELECT queue, reader, position, lag, read_at IS NOT NULL AS has_read FROM seg_queue_readers ORDER BY 1, 2;
SELECT seg_queue_create_log('events', '1 microsecond');
SELECT seg_queue_create_log('events', '1 day', if_not_exists => true);
SELECT seg_queue_subscribe('events', 'mail'), seg_queue_subscribe('events', 'search');
SELECT count(seg_queue_push('events', to_jsonb(n))) FROM generate_series(0, 9) n;
SELECT queue, finished, gapless, log FROM seg_queues;

-- The position passes all that was read, and moves with the transaction.
SELECT seq, payload FROM seg_queue_read('events', 'mail', 3) LIMIT 1;
BEGIN;
SELECT seq FROM seg_queue_read('events', 'mail', 2);
SAVEPOINT s;
SELECT seq FROM seg_queue_read('events', 'mail', 2);
ROLLBACK TO s;
SELECT seq FROM seg_queue_read('events', 'mail', 1);
ROLLBACK;
SELECT seg_queue_subscribe('events', 'mail', 9), seg_queue_subscribe('events', 'late', 7);
TABLE readers;
SELECT code, name, regexp_replace(problem, 'since .*, and', 'since then, and') AS problem, fix FROM seg_check() WHERE problem ~ 'search';

-- Pushes, trimming and purging stop at the slowest reader.
SELECT seg_queue_trim('events'), seg_queue_purge('events'), count(*) FROM seg_queue_tail('events');
SELECT count(*) FROM seg_queue_read('events', 'search', 2147483647);
SELECT seg_queue_push('events', '10');
SELECT min(seq) FROM seg_queue.events;
SELECT seg_queue_seek('events', 'mail', 5), seg_queue_purge('events');
SELECT seg_queue_subscribe('events', 'newest');
TABLE readers;

-- A reader never skips.
DELETE FROM seg_queue.events WHERE seq = 8;
SELECT seq FROM seg_queue_read('events', 'mail');
SELECT seq FROM seg_queue_read('events', 'mail');
SELECT public.seg_queue_seek('events', 'mail', 8);
SELECT seq FROM seg_queue_read('events', 'mail', wait => '10 s');
SELECT seq FROM seg_queue_read('events', 'mail', wait => '1 ms');

-- Readers follow a rename. Without them, retention takes all.
ALTER TABLE seg_queue.events RENAME TO facts;
SELECT seg_queue_unsubscribe(queue, reader) FROM seg_queue_readers WHERE queue = 'facts';
SELECT seg_queue_unsubscribe('facts', 'mail'), seg_queue_trim('facts');
SELECT seg_queue_subscribe('facts', 'idle');
SELECT count(*) FROM seg_queue_read('facts', 'idle');
TABLE readers;

-- Acks keep for a reader what is past retention.
SELECT seg_queue_create('jobs', retain => '1 microsecond'), seg_queue_subscribe('jobs', 'audit');
SELECT count(*) FROM seg_queue_push_batch('jobs', '{0, 1, 2}');
SELECT count(*) FROM seg_queue_claim('jobs', '1 hour', 3) WHERE seg_queue_ack('jobs', seq, token);
SELECT seq FROM seg_queue_read('jobs', 'audit');

SELECT seg_queue_alter('jobs', retain => '0');
SELECT seg_queue_alter('facts', retain => '0');
SELECT seg_queue_claim('facts', '1 hour');
SELECT seg_queue_push('facts', '0', '1 hour');
SELECT seg_queue_create_log('never', '0');
SELECT seg_queue_read('facts', 'nobody');
SELECT seg_queue_seek('facts', 'nobody', 0);
SELECT seg_queue_seek('facts', 'idle', 11);
SELECT seg_queue_subscribe('facts', 'ahead', 11);
SELECT seg_queue_subscribe('facts', '');
SELECT seg_queue_subscribe('facts', repeat('x', 256));
SELECT seg_queue_read('facts', 'idle', 0);
SELECT seg_queue_create('loose', retain => '1 day', gapless => false), seg_queue_subscribe('loose', 'reader');

-- A queue that was dropped by hand leaves no reader to the next of its name.
DROP TABLE seg_queue.jobs;
SELECT seg_queue_create_log('jobs', '1 day');
TABLE readers;
