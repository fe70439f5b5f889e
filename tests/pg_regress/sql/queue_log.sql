-- Reading a queue as a log.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_queue_create('log', retain => '1 day');
SELECT seq FROM seg_queue_tail('log');
SELECT count(*) FROM seg_queue_push_batch('log', '{10, 11, 12, 13, 14}');
SELECT seg_queue_push('log', '15', '1 day');

-- Finished, leased, ready and delayed entries are all there.
SELECT seq, seq <> 1 AND seg_queue_ack('log', seq, token) AS acked FROM seg_queue_claim('log', '1 hour', 4);
SELECT seq, payload FROM seg_queue_tail('log');
SELECT seq FROM seg_queue_tail('log', after => 1, count => 2);
SELECT seq FROM seg_queue_tail('log', 5);
SELECT seq FROM seg_queue_tail('log', 9223372036854775807);
SELECT ready, leased, delayed, finished FROM seg_queues;

-- A reader that has fallen behind is told so, before and after the rows are deleted.
UPDATE seg_queue.log SET timeout = timeout - '2 days'::interval WHERE lane = 'f';
SELECT seq FROM seg_queue_tail('log');
SELECT seq FROM seg_queue_tail('log', 0);
SELECT seq FROM seg_queue_tail('log', 1);
SELECT seg_queue_trim('log');
SELECT seq FROM seg_queue_tail('log', 1);
SELECT seq FROM seg_queue_tail('log', 3);
SELECT seg_queue_purge('log');
SELECT seq FROM seg_queue_tail('log', 3);

-- Acks delete what is past retention, so the table does not grow.
SELECT seg_queue_create('brief', retain => '1 microsecond');
SELECT count(seg_queue_push('brief', '0')) FROM generate_series(1, 500);
SELECT count(*) FROM seg_queue_claim('brief', '1 hour', 500) WHERE seg_queue_ack('brief', seq, token);
SELECT count(*) < 10 AS trimmed FROM seg_queue.brief;

SELECT seg_queue_create('forgetful'), seg_queue_create('loose', retain => '1 day', gapless => false);
SELECT seq FROM seg_queue_tail('forgetful');
SELECT seq FROM seg_queue_tail('loose');
SELECT seq FROM seg_queue_tail('log', -2);
SELECT seq FROM seg_queue_tail('log', NULL);
SELECT seq FROM seg_queue_tail('log', count => 0);
