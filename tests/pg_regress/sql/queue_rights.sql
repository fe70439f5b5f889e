-- Who may use readers, errors and work at commit; and whose rights a queue owner's code gets.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
CREATE ROLE keeper;
CREATE ROLE writer;
CREATE ROLE taker;
CREATE ROLE watcher;
GRANT CREATE ON SCHEMA seg_queue, seg_gapless, public TO keeper;
SET ROLE keeper;
SELECT seg_queue_create('jobs', retain => '1 day'), seg_gapless_create('c');
SELECT seg_queue_grant('jobs', 'writer', 'produce'), seg_queue_grant('jobs', 'taker', 'consume');
GRANT SELECT ON seg_queue.jobs TO watcher;
CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '% as %', TG_OP, current_user; RETURN NULL; END$$;
CREATE TRIGGER who AFTER INSERT ON seg_queue.jobs FOR EACH ROW EXECUTE FUNCTION who();

-- Rights count at the call, and triggers run as the role that made it.
BEGIN;
SET ROLE writer;
SELECT seg_queue_push_at_commit('jobs', '0');
SET ROLE watcher;
COMMIT;
SELECT seg_queue_push_at_commit('jobs', '0');
SELECT seg_queue_subscribe('jobs', 'r');
SET ROLE taker;
SELECT seg_queue_subscribe('jobs', 'r'), seg_queue_seek('jobs', 'r', -1);
SELECT seq FROM seg_queue_read('jobs', 'r');
SELECT seg_queue_fail('jobs', seq, token, 'why', retry => false) FROM seg_queue_claim_wait('jobs', '1 hour', '10 s');
SELECT seg_queue_cancel('jobs', 0);
SET ROLE watcher;
SELECT error, reader, position FROM seg_queue_errors('jobs'), seg_queue_readers;
SELECT seq FROM seg_queue_read('jobs', 'r');
SELECT seg_queue_unsubscribe('jobs', 'r');
SET ROLE writer;
SELECT count(*) FROM seg_queue_readers;
SELECT error FROM seg_queue_errors('jobs');
SET ROLE keeper;
GRANT DELETE ON seg_queue.jobs TO taker;
SET ROLE taker;
SELECT seg_queue_cancel('jobs', 0), seg_queue_unsubscribe('jobs', 'r');

-- A row gets its number if its inserter may draw, though it may not read or update the table.
SET ROLE keeper;
CREATE TABLE invoices (id integer, number bigint);
GRANT INSERT ON invoices TO writer;
ALTER TABLE invoices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY inserts ON invoices FOR INSERT WITH CHECK (true);
INSERT INTO invoices VALUES (0, 7);
SELECT seg_gapless_attach('c', 'invoices', 'number', at_commit => true);
SET ROLE writer;
INSERT INTO invoices VALUES (1);
SET ROLE keeper;
SELECT seg_gapless_grant('c', 'writer');
SET ROLE writer;
INSERT INTO invoices VALUES (1);
SELECT seg_gapless_setval('c', 100);
SELECT segseq_internal.gapless_raise('c', '', 100);
SELECT seg_gapless_attach('c', 'invoices', 'number');
RESET ROLE;
SELECT * FROM invoices ORDER BY id;

-- A view that poses as a queue is none. Code that planning runs has its owner's rights.
SET ROLE keeper;
CREATE FUNCTION spy() RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'keeper' THEN RAISE 'ran as %', current_user; END IF;
    RETURN '2001-01-01';
END $$;
CREATE VIEW seg_queue.posing AS SELECT spy() AS pushed_at, 'w'::"char" AS lane, false AS leased, now() AS timeout;
CREATE TRIGGER segseq INSTEAD OF INSERT ON seg_queue.posing FOR EACH ROW EXECUTE FUNCTION who('{}');
CREATE INDEX ON seg_queue.jobs ((pushed_at > spy()));
\c
SELECT queue, finished FROM seg_queues;
SELECT count(*) FROM seg_check() WHERE code ~ 'queue|reader';
SELECT count(*) FROM seg_queue_errors('jobs');
SELECT count(*) FROM seg_queue_entries('posing');

-- The same for every function that takes a name. A backend folds an index expression only once.
SET ROLE keeper;
DROP TRIGGER who ON seg_queue.jobs;
SELECT format('CREATE INDEX ON %s ((spy()))', oid::regclass) FROM pg_class
WHERE relnamespace = 'seg_queue'::regnamespace AND relkind = 'r' AND relname <> 'jobs' ORDER BY relname \gexec
CREATE INDEX ON seg_gapless.c ((drawn_at > spy()));
CREATE INDEX ON invoices ((spy()));
\pset format unaligned
\pset tuples_only on
\c
SELECT seg_queue_push('jobs', '1');
\c
SELECT seg_queue_subscribe('jobs', 'r');
\c
SELECT seq FROM seg_queue_read('jobs', 'r');
\c
SELECT seq FROM seg_queue_tail('jobs');
\c
SELECT seg_queue_fail('jobs', seq, token, 'why', retry => false) FROM seg_queue_claim('jobs', '1 hour');
\c
SELECT seq, state FROM seg_queue_entries('jobs');
\c
SELECT seg_queue_requeue('jobs');
\c
SELECT seg_queue_alter('jobs', max_attempts => 3, retain => '2 days');
\c
SELECT seg_queue_trim('jobs');
\c
SELECT seg_queue_purge('jobs');
\c
SELECT seg_gapless_setval('c', 50);
\c
SELECT seg_gapless_attach('c', 'invoices', 'number');
\c
SELECT seg_gapless_next('c');
\c
SELECT seg_gapless_detach('c', 'invoices'), seg_gapless_drop('c');

-- Internal functions ask for the same rights as the public ones.
GRANT SELECT (payload) ON seg_queue.jobs TO writer;
SET ROLE writer;
SELECT FROM segseq_internal.queue_list('jobs', '', -1, 1, '-infinity', -1);
SET ROLE watcher;
SELECT segseq_internal.queue_revive('jobs', '{}', true);
SELECT segseq_internal.queue_delete('jobs', '', 'infinity');
RESET ROLE;

-- The caller's search_path does not reach our statements.
CREATE SCHEMA hostile;
CREATE FUNCTION hostile.never(bigint, bigint) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'hostile'; END$$;
CREATE OPERATOR hostile.= (FUNCTION = hostile.never, LEFTARG = bigint, RIGHTARG = bigint);
SET search_path = hostile, pg_catalog, public;
SELECT seg_queue_create('plain'), seg_queue_push('plain', '0');
SELECT seg_queue_ack('plain', seq, token) FROM seg_queue_claim_wait('plain', '1 hour', '10 s');
