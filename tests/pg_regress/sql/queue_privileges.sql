-- Producing, consuming and reading are granted for each queue, and give nothing more.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE ROLE app;
CREATE ROLE producer;
CREATE ROLE consumer;

SET ROLE app;
SELECT seg_queue_create('jobs');
RESET ROLE;
GRANT CREATE ON SCHEMA seg_queue TO app;
SET ROLE app;
SELECT seg_queue_create('jobs', retain => '1 day'), seg_queue_create('loose', gapless => false), seg_queue_create('secret');
SELECT seg_queue_grant('jobs', 'producer', 'produce'), seg_queue_grant('loose', 'producer', 'produce');
SELECT seg_queue_grant('jobs', 'consumer', 'consume');

SET ROLE producer;
SELECT seg_queue_push('jobs', '1'), seg_queue_push('jobs', '2'), seg_queue_push('loose', '1');
SELECT seg_queue_push('secret', '1');
SELECT seq FROM seg_queue_claim('jobs', '1 s');
SELECT seq FROM seg_queue_tail('jobs');
INSERT INTO seg_queue.jobs (seq, payload) VALUES (5, '1');
SELECT seg_queue_drop('jobs');

SET ROLE consumer;
SELECT seq, seg_queue_extend('jobs', seq, token, '1 hour'), seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 s');
SELECT seq FROM seg_queue_tail('jobs');
SELECT queue, ready, owner FROM seg_queues ORDER BY queue;
SELECT seg_queue_push('jobs', '1');
SELECT seg_queue_purge('jobs');
SELECT seg_queue_alter('jobs', max_attempts => 1);
UPDATE seg_queue.jobs SET lane = 'f';

SET ROLE app;
SELECT seg_queue_revoke('jobs', 'consumer', 'consume'), seg_queue_grant('jobs', 'consumer', 'read');
SET ROLE consumer;
SELECT count(*) FROM seg_queue_tail('jobs');
SELECT seq FROM seg_queue_claim('jobs', '1 s');

-- A trigger runs with the caller's rights, never with the owner's or the extension's.
RESET ROLE;
CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '% as %', TG_OP, current_user; RETURN NULL; END$$;
CREATE TRIGGER who AFTER INSERT ON seg_queue.jobs FOR EACH ROW EXECUTE FUNCTION who();
SET ROLE producer;
SELECT seg_queue_push('jobs', '3');

-- Row-level security is never bypassed.
SET ROLE app;
ALTER TABLE seg_queue.jobs ENABLE ROW LEVEL SECURITY;
SET ROLE producer;
SELECT seg_queue_push('jobs', '4');

-- An owner cannot point a queue at the numbers of another's.
RESET ROLE;
SELECT seg_queue_create('admins');
SET ROLE app;
SELECT segseq_internal.queue_configure('seg_queue.secret', (segseq_internal.store_of('queue', 'admins')).settings);
SELECT seg_queue_push('secret', '1');

-- One function runs with its definer's rights, and it only creates empty tables.
RESET ROLE;
SELECT proname FROM pg_proc WHERE prosecdef AND proname ~ 'queue|gapless|store';
