-- It works in any schema, under any search_path, beside contrib's seg, and is not misled by
-- objects that bear the names of its own or of PostgreSQL's.
CREATE EXTENSION seg;
CREATE SCHEMA "Our IDs";
CREATE EXTENSION segseq SCHEMA "Our IDs";
\set SHOW_CONTEXT never

CREATE TABLE public.increment_config (decoy int);
CREATE TEMP TABLE increment_config (decoy int);
CREATE FUNCTION trap(text, text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
CREATE FUNCTION trap(int, int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
CREATE FUNCTION trap(varchar, text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
CREATE OPERATOR = (leftarg = text, rightarg = text, function = trap);
CREATE OPERATOR = (leftarg = int, rightarg = int, function = trap);
CREATE OPERATOR = (leftarg = varchar, rightarg = text, function = trap);
ALTER DATABASE :"DBNAME" SET search_path = public, pg_catalog;
SET search_path = pg_temp, public, pg_catalog;

SELECT "Our IDs".seg_create('msg_', shards => 2, routable => true);
CREATE TABLE public.msg_1 (id bigint DEFAULT "Our IDs".seg_nextval('msg_', 1), span seg);
COPY msg_1 (span) FROM STDIN;
1 .. 2
\.
SELECT "Our IDs".seg_setval('msg_', 100), "Our IDs".seg_setval('msg_', 10, force => true);
SELECT * FROM "Our IDs".seg_reserve('msg_', 2);
SELECT "Our IDs".seg_currval('msg_'), "Our IDs".seg_shard_of('msg_', 13), "Our IDs".seg_prewarm();
SELECT "Our IDs".seg_nextval('msg', 0);
SELECT "Our IDs".seg_drop('msg_');
BEGIN;
SELECT "Our IDs".seg_create('new');
SELECT "Our IDs".seg_nextval('new'), "Our IDs".seg_drop('new');
COMMIT;

SET search_path = '';
INSERT INTO public.msg_1 (span) VALUES ('3 .. 4');
TABLE public.msg_1;

-- The hint names the table in full.
CREATE ROLE app;
GRANT USAGE ON SCHEMA "Our IDs" TO app;
SET ROLE app;
SELECT "Our IDs".seg_nextval('msg_', 0);
RESET ROLE;

-- Draws and refills follow a schema that was renamed despite the event trigger.
ALTER EVENT TRIGGER segseq_guard_schemas DISABLE;
ALTER SCHEMA "Our IDs" RENAME TO ids;
SELECT ids.seg_setval('msg_', 999999);
INSERT INTO public.msg_1 DEFAULT VALUES RETURNING id;
