-- Pushing as the transaction commits.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_queue_create('outbox'), seg_queue_create('other', gapless => false);
CREATE VIEW entries AS SELECT seq, state, left(payload::text, 20) AS payload FROM seg_queue_entries('outbox');

-- It comes after plain pushes and deferred triggers, in the order of the calls, less what was rolled back.
CREATE TABLE orders (id integer);
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM seg_queue_push_at_commit('outbox', '"from a trigger"'); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER announce AFTER INSERT ON orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION announce();
BEGIN;
INSERT INTO orders VALUES (1);
SELECT seg_queue_push_at_commit('outbox', '"first"'), seg_queue_push_at_commit('other', '0');
SAVEPOINT a;
SELECT seg_queue_push_at_commit('outbox', '"taken back"');
SAVEPOINT b;
SELECT seg_queue_push_at_commit('outbox', '"taken back too"');
RELEASE b;
ROLLBACK TO a;
SELECT seg_queue_push_at_commit('outbox', '"later"', '1 day');
RELEASE a;
SAVEPOINT c;
ROLLBACK TO c;
SELECT seg_queue_push('outbox', '"plain"');
SELECT count(*) FROM entries;
COMMIT;
TABLE entries;
BEGIN;
SELECT seg_queue_push_at_commit('outbox', '"rolled back"');
ROLLBACK;
SELECT seg_queue_purge('outbox'), seg_queue_purge('other');

-- PREPARE does the work. The payload outlives its row, and the queue may be renamed or dropped.
CREATE TABLE big AS SELECT jsonb_agg(md5(n::text)) AS payload FROM generate_series(1, 5000) n;
BEGIN;
SELECT seg_queue_push_at_commit('outbox', payload), seg_queue_push_at_commit('other', '1') FROM big;
TRUNCATE big;
SELECT seg_queue_drop('other');
ALTER TABLE seg_queue.outbox RENAME TO sent;
SET TRANSACTION READ ONLY;
PREPARE TRANSACTION 'outbox';
COMMIT PREPARED 'outbox';
SELECT seq, jsonb_array_length(payload) FROM seg_queue.sent;
ALTER TABLE seg_queue.sent RENAME TO outbox;

-- A procedure's commits do it too.
DO $$BEGIN
    FOR n IN 1..4 LOOP
        PERFORM seg_queue_push_at_commit('outbox', to_jsonb(n));
        IF n % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
    END LOOP;
END$$;
TABLE entries;

-- Deferred constraints are checked, and a failure takes the whole transaction back.
SELECT seg_queue_purge('outbox');
ALTER TABLE seg_queue.outbox ADD CONSTRAINT once UNIQUE (payload) DEFERRABLE INITIALLY DEFERRED;
SELECT seg_queue_push_at_commit('outbox', '0') FROM generate_series(1, 2) \g /dev/null
SELECT seg_queue_push('outbox', '0');

-- It would run after the restriction of a refresh has ended.
CREATE MATERIALIZED VIEW sly AS SELECT seg_queue_push_at_commit('outbox', '1')::text WITH NO DATA;
REFRESH MATERIALIZED VIEW sly;

-- A trigger finds what it would have found at the call, and a cursor that it opens ends with the transaction.
CREATE SCHEMA private;
CREATE FUNCTION private.whose() RETURNS text LANGUAGE sql RETURN 'the definer''s';
CREATE FUNCTION public.whose() RETURNS text LANGUAGE sql RETURN 'the session''s';
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    rest refcursor := 'left open';
BEGIN
    RAISE NOTICE 'the trigger calls % function', whose();
    OPEN rest FOR SELECT 1;
    RETURN NULL;
END $$;
SELECT seg_queue_create('told');
CREATE TRIGGER tell AFTER INSERT ON seg_queue.told FOR EACH ROW EXECUTE FUNCTION tell();
CREATE FUNCTION report() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = private, pg_temp
AS $$SELECT public.seg_queue_push_at_commit('told', '1')$$;
SELECT report();
SELECT count(*), current_setting('search_path') FROM pg_cursors;

-- Closing all cursors cannot lose the work, nor bring it forward.
BEGIN;
SELECT seg_queue_push_at_commit('told', '2');
SAVEPOINT s;
CLOSE ALL;
ROLLBACK TO s;
SELECT count(*) FROM pg_cursors;
SELECT count(*) FROM seg_queue.told;
COMMIT;
SELECT count(*) FROM seg_queue.told;
