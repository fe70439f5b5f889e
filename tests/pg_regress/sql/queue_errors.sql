-- Bad input gets a clear error, and changes nothing.
CREATE EXTENSION segseq;
CREATE FUNCTION try(VARIADIC calls text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    call text;
BEGIN
    FOREACH call IN ARRAY calls LOOP
        BEGIN
            EXECUTE 'SELECT seg_queue_' || call;
            RETURN NEXT 'accepted: ' || call;
        EXCEPTION WHEN OTHERS THEN
            RETURN NEXT SQLSTATE || ' ' || SQLERRM;
        END;
    END LOOP;
END $$;
\pset tuples_only
\pset format unaligned
SELECT seg_queue_create('jobs');

SELECT try($$create('jobs')$$, $$create(NULL)$$, $$create('')$$, $$create(repeat('x', 64))$$, $$create('segseq_x')$$,
    $$create('x', 0)$$, $$create('x', retain => '-1 s')$$, $$create('x', retain => '5000 years')$$,
    $$create('x', gapless => NULL)$$, $$create('x', notify => NULL)$$, $$alter('jobs', -1)$$);
SELECT try($$push(NULL, '1')$$, $$push('jobs', NULL)$$, $$push('jobs', '1', NULL)$$, $$push('jobs', '1', '-1 s')$$,
    $$push('jobs', '1', '1000000 years')$$, $$push_batch('jobs', NULL)$$, $$push_batch('jobs', '{1, NULL}')$$);
SELECT try($$claim('jobs', NULL)$$, $$claim('jobs', '0')$$, $$claim('jobs', '-1 s')$$, $$claim('jobs', '1 day -25 hours 1 s -1 month')$$,
    $$claim('jobs', '1 s', 0)$$, $$claim('jobs', '1 s', -1)$$, $$claim('jobs', '1 s', NULL)$$);
SELECT try($$ack('jobs', NULL, 1)$$, $$ack('jobs', 1, NULL)$$, $$ack_batch('jobs', '{1}', '{}')$$,
    $$ack_batch('jobs', '{NULL}', '{1}')$$, $$ack_batch('jobs', '{1}', NULL)$$,
    $$extend('jobs', 1, 1, '0')$$, $$extend('jobs', 1, 1, NULL)$$, $$release('jobs', 1, 1, '-1 s')$$);
SELECT try($$entries('jobs', 'gone')$$, $$entries('jobs', count => 0)$$, $$purge('jobs', 'gone')$$,
    $$purge('jobs', older_than => '-1 s')$$, $$grant('jobs', 'public', 'all')$$, $$grant('jobs', NULL, 'read')$$);
SELECT DISTINCT try($$push('job', '1')$$, $$push_batch('job', '{}')$$, $$claim('job', '1 s')$$, $$ack('job', 1, 1)$$,
    $$ack_batch('job', '{}', '{}')$$, $$extend('job', 1, 1, '1 s')$$, $$release('job', 1, 1)$$, $$tail('job')$$,
    $$entries('job')$$, $$requeue('job')$$, $$purge('job')$$, $$trim('job')$$, $$alter('job')$$, $$drop('job')$$,
    $$grant('job', 'public', 'read')$$);
SELECT seg_queue_drop('job', if_exists => true), seg_queue_create('jobs', if_not_exists => true);

BEGIN READ ONLY;
SELECT try($$push('jobs', '1')$$, $$claim('jobs', '1 s')$$, $$ack('jobs', 1, 1)$$);
ROLLBACK;

SELECT queue, ready, seg_queue_push(queue, '1') FROM seg_queues;
