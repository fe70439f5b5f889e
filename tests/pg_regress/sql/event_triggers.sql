-- The event triggers refuse what would make values repeat, and never get in the way of other DDL.
CREATE SCHEMA "Id Place";
CREATE EXTENSION segseq SCHEMA "Id Place";
SET search_path = public, "Id Place";
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RETURN 'done';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END
$$;
CREATE FUNCTION mend() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(SELECT fix FROM seg_check()) LOOP
        EXECUTE statement;
    END LOOP;
    RETURN format('findings left: %s', ARRAY(SELECT code FROM seg_check()));
END
$$;
SELECT FROM seg_create('t'), seg_gapless_create('c'), seg_queue_create('q');
SELECT FROM seg_queue_create('loose', gapless => false);
CREATE VIEW ours AS
SELECT oid::regclass AS relation, relkind FROM pg_class
WHERE relkind IN ('r', 'S') AND relnamespace::regnamespace::text IN ('"Id Place"', 'segseq_internal', 'seg_gapless', 'seg_queue');

-- No table of ours loses its logging or its replica identity. Before PostgreSQL 15 no sequence can.
ALTER TABLE seg_gapless.c SET UNLOGGED;
ALTER TABLE increment_config REPLICA IDENTITY DEFAULT;
SELECT count(*) >= 6, array_agg(DISTINCT outcome(format('ALTER TABLE %s %s', relation, action)))
FROM ours, unnest('{SET UNLOGGED, REPLICA IDENTITY NOTHING}'::text[]) action
WHERE relkind = 'r' AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = relation);
SELECT count(*) >= 4, bool_and(current_setting('server_version_num') < '15' OR outcome(format('ALTER %s %s SET UNLOGGED', kind, relation)) = '55000')
FROM ours, unnest('{TABLE, SEQUENCE}'::text[]) kind WHERE relkind = 'S';
SELECT outcome('ALTER TABLE increment_config DROP CONSTRAINT increment_config_table_name_key'),
       outcome('ALTER TABLE seg_layouts DROP CONSTRAINT seg_layouts_pkey');
-- pg_restore --clean drops the key of a counter or queue first.
BEGIN;
ALTER TABLE seg_gapless.c DROP COLUMN key;
SELECT code FROM seg_check();
ROLLBACK;
-- Nor by a detour, as a replica, or at another isolation level.
BEGIN ISOLATION LEVEL SERIALIZABLE;
SET LOCAL session_replication_role = replica;
ALTER TABLE seg_gapless.c SET SCHEMA public;
ALTER TABLE c SET UNLOGGED;
ALTER TABLE c SET SCHEMA seg_gapless;
ROLLBACK;
-- What keeps both is allowed.
ALTER TABLE increment_config REPLICA IDENTITY FULL;
ALTER TABLE increment_config REPLICA IDENTITY USING INDEX increment_config_table_name_key;
ALTER TABLE seg_gapless.c REPLICA IDENTITY FULL, SET (fillfactor = 50);
ALTER TABLE seg_gapless.c REPLICA IDENTITY DEFAULT;

-- ENABLE TRIGGER ALL leaves every trigger as it was.
CREATE TABLE firing AS SELECT tgrelid, tgname, tgenabled FROM pg_trigger WHERE tgrelid IN (SELECT relation FROM ours);
SELECT DISTINCT outcome(format('ALTER TABLE %1$s DISABLE TRIGGER ALL; ALTER TABLE %1$s ENABLE TRIGGER ALL', relation)) FROM ours WHERE relkind = 'r';
SELECT tgname FROM firing f JOIN pg_trigger t USING (tgrelid, tgname) WHERE t.tgenabled <> f.tgenabled;

-- seg_check finds what was done earlier, or with the event trigger off.
ALTER EVENT TRIGGER segseq_guard_tables DISABLE;
ALTER TABLE seg_gapless.c SET UNLOGGED, REPLICA IDENTITY NOTHING, DISABLE TRIGGER segseq;
ALTER TABLE seg_queue.loose DISABLE TRIGGER segseq;
ALTER TABLE increment_config REPLICA IDENTITY DEFAULT;
ALTER TABLE seg_layouts SET UNLOGGED, DISABLE TRIGGER segseq_changed;
ALTER EVENT TRIGGER segseq_guard_tables ENABLE ALWAYS;
SELECT severity, code, problem, fix FROM seg_check();
-- Such a table can still be altered, as its restore needs.
ALTER TABLE seg_gapless.c OWNER TO CURRENT_USER;
SELECT mend();

-- The extension's schemas keep their names.
ALTER SCHEMA "Id Place" RENAME TO ids;
SELECT outcome(format('ALTER SCHEMA %I RENAME TO other', schema)) FROM unnest('{segseq_internal, seg_gapless, seg_queue}'::text[]) schema;
ALTER SCHEMA "Id Place" OWNER TO CURRENT_USER;

-- The trigger that can move a sequence needs the right to do so, wherever it is created.
CREATE ROLE drawer;
GRANT USAGE ON SCHEMA "Id Place" TO drawer;
GRANT SELECT ON increment_config TO drawer;
SELECT outcome(format('GRANT CREATE ON DATABASE %I TO drawer', current_database()));
SET ROLE drawer;
CREATE SCHEMA mine CREATE TABLE t (id bigint)
CREATE TRIGGER t BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION "Id Place".segseq_assign_id('t', 'id', '', '', 'auto_increment');
CREATE SCHEMA mine CREATE TABLE t (id bigint)
CREATE TRIGGER t BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE OR REPLACE TRIGGER t BEFORE INSERT ON mine.t FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('t', 'id', '', '', 'auto_increment');
DROP SCHEMA mine CASCADE;
RESET ROLE;

-- Other DDL works for a role with no right on the extension, also on tables with names like ours.
CREATE FUNCTION other_ddl() RETURNS text LANGUAGE sql RETURN outcome($$
    SET LOCAL client_min_messages = warning;
    CREATE SCHEMA seg_own CREATE TABLE increment_config (id serial PRIMARY KEY);
    ALTER SCHEMA seg_own RENAME TO segments;
    ALTER TABLE segments.increment_config SET UNLOGGED, REPLICA IDENTITY NOTHING, ALTER id TYPE bigint;
    ALTER SEQUENCE segments.increment_config_id_seq RESTART;
    CREATE TRIGGER segseq BEFORE UPDATE ON segments.increment_config FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
    GRANT SELECT ON segments.increment_config TO PUBLIC;
    DROP SCHEMA segments CASCADE$$);
REVOKE USAGE ON SCHEMA "Id Place", segseq_internal FROM PUBLIC, drawer;
SET ROLE drawer;
SELECT other_ddl();
RESET ROLE;

-- It also works after the schemas were renamed with the event trigger off. They can get their names back.
ALTER EVENT TRIGGER segseq_guard_schemas DISABLE;
ALTER SCHEMA "Id Place" RENAME TO ids;
ALTER SCHEMA segseq_internal RENAME TO hidden;
ALTER EVENT TRIGGER segseq_guard_schemas ENABLE ALWAYS;
SELECT other_ddl();
ALTER SCHEMA ids RENAME TO "Id Place";
ALTER SCHEMA hidden RENAME TO segseq_internal;
SELECT mend();

-- It does not load the library either, so it works although the package has been removed.
\connect
SELECT other_ddl();
SELECT count(*) FROM pg_settings WHERE name LIKE 'segseq.%';
