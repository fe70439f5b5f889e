-- Thirty payments to book, and the ledger in which each must appear exactly once.
CREATE TABLE ledger (seq bigint, amount integer, worker text, attempts integer);

SELECT seg_queue_create('payments');
SELECT count(seg_queue_push('payments', jsonb_build_object('amount', n))) FROM generate_series(1, 30) n;
