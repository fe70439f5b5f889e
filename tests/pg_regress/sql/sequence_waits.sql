-- The errors of a refill that cannot be had.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
SELECT seg_create('s');

-- The caller itself holds the row, or the table.
BEGIN;
SELECT start_value FROM increment_config FOR UPDATE;
SELECT seg_nextval('s');
\echo :SQLSTATE
ROLLBACK;
BEGIN;
LOCK increment_config IN SHARE MODE;
SELECT seg_setval('s', 100000);
\echo :SQLSTATE
ROLLBACK;

-- The worker does not finish in time: this constraint makes it poll for our advisory lock.
\set VERBOSITY sqlstate
SELECT seg_create('slow');
CREATE FUNCTION is_unlocked() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
    RETURN true;
END
$$;
ALTER TABLE increment_config ADD CHECK (table_name <> 'slow' OR is_unlocked());
SELECT pg_advisory_lock(1);
SET segseq.refill_timeout = '100ms';
SELECT seg_nextval('slow');
RESET segseq.refill_timeout;
SELECT pg_advisory_unlock(1);
SELECT seg_nextval('slow');

-- No ticket server answers. This one is another database of the same server.
ALTER SYSTEM SET segseq.server_timeout = '20s';
SELECT pg_reload_conf();
\set home :DBNAME
CREATE DATABASE tickets;
\connect tickets
CREATE EXTENSION segseq;
SELECT seg_create('remote');
\connect :home
CREATE EXTENSION postgres_fdw;
SELECT current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE SERVER tickets FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname 'tickets');
CREATE USER MAPPING FOR CURRENT_USER SERVER tickets OPTIONS (user :'USER');
SELECT seg_create('remote', servers => '{tickets}');
DROP DATABASE tickets (FORCE);
SELECT seg_nextval('remote');
