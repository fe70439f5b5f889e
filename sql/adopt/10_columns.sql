-- seg_columns: every column that draws, found through the dependencies on our functions.

-- The settings fix how PostgreSQL prints an expression. Relation 0 keeps it from locking the table.
CREATE FUNCTION segseq_internal.deparse(expression pg_node_tree) RETURNS text
LANGUAGE sql STABLE STRICT
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET quote_all_identifiers = off
AS $$ SELECT pg_get_expr(expression, 0) $$;
COMMENT ON FUNCTION segseq_internal.deparse IS 'segseq internal: a default as text, with every name qualified';

CREATE FUNCTION segseq_internal.calls_in(expression text)
RETURNS TABLE (name text, shard bigint, call text, is_whole boolean)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    literal    constant text := $re$'(?:[^']|'')*'$re$;
    identifier constant text := $re$"(?:[^"]|"")*"$re$;
    name_arg   constant text := format($re$(?:%1$s::text|\(%1$s::[a-z ]+(?:\(\d+\))?\)::text)$re$, literal);
    shard_arg  constant text := $re$\(*'?-?\d{1,18}'?(?:\)?::[a-z]+)+$re$;
    -- Literals and identifiers are matched too, so that what stands inside them is passed over.
    tokens     constant text := format(
        $re$%1$s|%2$s|(?:%2$s|\w+)\.seg_nextval\((?:shard => %4$s, name => %3$s\)|(?:name => )?%3$s(?:, (?:shard => )?%4$s\)|[,)]))?$re$,
        literal, identifier, name_arg, shard_arg);
    token     text;
    arguments text;
    quoted    text;
BEGIN
    FOR token IN SELECT m[1] FROM regexp_matches(expression, tokens, 'g') m LOOP
        CONTINUE WHEN right(token, 1) IN ('''', '"');
        arguments := substr(token, strpos(token, '.seg_nextval(') + 13);
        quoted := substring(regexp_replace(arguments, '^shard => [^,]*', '') FROM literal);
        name := replace(substr(left(quoted, -1), 2), '''''', '''');
        shard := substring(replace(arguments, quoted || '::', '') FROM $re$(?:, |=> )\(*'?(-?\d+)$re$);
        call := CASE WHEN right(token, 1) = ')' THEN token END;
        is_whole := coalesce(
            replace(expression, call, '') ~ $re$^(?:[()]|::(?:smallint|integer|bigint|numeric(?:\([\d,]+\))?))*\Z$re$,
            false);
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.calls_in IS
    'segseq internal: the seg_nextval calls in a printed default; an argument that is no constant gives NULL';

CREATE FUNCTION segseq_internal.trigger_arguments(tgargs bytea) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    arguments text[] := '{}';
    stop      integer;
BEGIN
    LOOP
        stop := position(decode('00', 'hex') IN tgargs);
        EXIT WHEN stop = 0;
        arguments := arguments || nullif(convert_from(substr(tgargs, 1, stop - 1), getdatabaseencoding()), '');
        tgargs := substr(tgargs, stop + 1);
    END LOOP;
    RETURN arguments;
END
$$;
COMMENT ON FUNCTION segseq_internal.trigger_arguments IS 'segseq internal: the arguments of a trigger, with NULL for an empty one';

CREATE FUNCTION segseq_internal.dependents(function_name name) RETURNS TABLE (classid oid, objid oid)
LANGUAGE sql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT d.classid, d.objid
    FROM pg_extension e
    JOIN pg_proc p ON p.pronamespace = e.extnamespace AND p.proname = function_name
    JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid
    WHERE e.extname = 'segseq'
$$;
COMMENT ON FUNCTION segseq_internal.dependents IS 'segseq internal: the objects that use one of our functions';

-- Another connection's temporary tables are left out, because nobody else can change or read them.
CREATE VIEW segseq_internal.defaults AS
WITH users AS MATERIALIZED (SELECT * FROM segseq_internal.dependents('seg_nextval')),
defaults AS MATERIALIZED (
    SELECT d.adrelid AS relid, d.adnum AS attnum, NULL::oid AS domain, segseq_internal.deparse(d.adbin) AS expression
    FROM users u
    JOIN pg_catalog.pg_attrdef d ON u.classid = d.tableoid AND u.objid = d.oid
    UNION ALL
    SELECT a.attrelid, a.attnum, t.oid, segseq_internal.deparse(t.typdefaultbin)
    FROM users u
    JOIN pg_catalog.pg_type t ON u.classid = t.tableoid AND u.objid = t.oid
    JOIN pg_catalog.pg_depend d ON d.refclassid = t.tableoid AND d.refobjid = t.oid
    JOIN pg_catalog.pg_class c ON d.classid = c.tableoid AND d.objid = c.oid AND c.relkind IN ('r', 'p', 'f')
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid
    WHERE NOT a.atthasdef
)
SELECT c.name, d.relid::regclass AS relation, a.attname::text COLLATE "default" AS column_name, c.shard,
       d.domain::regtype AS domain, d.expression, c.call, c.is_whole
FROM defaults d
JOIN pg_catalog.pg_attribute a ON a.attrelid = d.relid AND a.attnum = d.attnum
JOIN pg_catalog.pg_class r ON r.oid = d.relid AND NOT pg_catalog.pg_is_other_temp_schema(r.relnamespace)
CROSS JOIN LATERAL segseq_internal.calls_in(d.expression) c;
COMMENT ON VIEW segseq_internal.defaults IS 'segseq internal: each seg_nextval call in the default of a column or of its domain';

CREATE VIEW segseq_internal.triggers AS
SELECT a[1] AS name, t.tgrelid::regclass AS relation, a[2] AS column_name,
       CASE WHEN a[3] ~ '^[0-9]{1,18}$' THEN a[3]::bigint END AS shard, a[4] AS shard_from,
       coalesce(a[5] = 'auto_increment', false) AS auto_increment,
       t.tgname AS trigger_name, t.tgenabled AS enabled, t.tgparentid <> 0 AS is_inherited
FROM pg_catalog.pg_trigger t
JOIN pg_catalog.pg_proc p ON p.oid = t.tgfoid AND p.proname = 'segseq_assign_id'
JOIN pg_catalog.pg_extension e ON e.extnamespace = p.pronamespace AND e.extname = 'segseq'
JOIN pg_catalog.pg_class r ON r.oid = t.tgrelid AND NOT pg_catalog.pg_is_other_temp_schema(r.relnamespace)
CROSS JOIN LATERAL segseq_internal.trigger_arguments(t.tgargs) a;
COMMENT ON VIEW segseq_internal.triggers IS 'segseq internal: the row triggers that seg_attach made';

CREATE VIEW segseq_internal.holds AS
SELECT a[1] AS name, t.tgrelid::regclass AS relation, a[2] AS column_name, a[3] AS shard_from,
       CASE WHEN a[4] ~ '^[0-9]{1,9}$' THEN a[4]::integer END AS total,
       CASE WHEN a[5] ~ '^[0-9]{1,9}$' AND a[6] ~ '^[0-9]{1,9}$'
           THEN int4range(a[5]::integer, greatest(a[5]::integer, a[6]::integer)) END AS holds,
       a[7] IS NOT NULL AS is_member, t.tgtype & 4 <> 0 AS on_insert,
       t.tgname AS trigger_name, t.tgenabled AS enabled, t.tgparentid <> 0 AS is_inherited
FROM pg_catalog.pg_trigger t
JOIN pg_catalog.pg_proc p ON p.oid = t.tgfoid AND p.proname = 'segseq_hold_shards'
JOIN pg_catalog.pg_extension e ON e.extnamespace = p.pronamespace AND e.extname = 'segseq'
CROSS JOIN LATERAL segseq_internal.trigger_arguments(t.tgargs) a;
COMMENT ON VIEW segseq_internal.holds IS 'segseq internal: the row triggers that keep the rows of other shards out of a table';

-- The planner expects one row of this query, and would join it in nested loops, whose time grows with the square.
-- As a function it states its own estimate. Its joins are FULL, because those are never nested loops.
CREATE FUNCTION segseq_internal.column_list()
RETURNS TABLE (
    name text, relation regclass, column_name text, shard bigint, source text, auto_increment boolean, shard_from text, holds int4range)
LANGUAGE sql STABLE ROWS 1000 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT name, relation, column_name,
           coalesce(d.shard, t.shard),
           CASE WHEN d.is_whole IS NULL THEN 'trigger'
                WHEN NOT d.is_whole THEN 'expression'
                WHEN d.domain IS NOT NULL THEN 'domain'
                ELSE 'default' END,
           coalesce(t.auto_increment, false), t.shard_from, h.holds
    FROM (SELECT DISTINCT name, relation, column_name, shard, domain, is_whole FROM segseq_internal.defaults) d
    FULL JOIN segseq_internal.triggers t USING (name, relation, column_name)
    FULL JOIN (SELECT * FROM segseq_internal.holds WHERE on_insert) h USING (name, relation, column_name)
    WHERE num_nonnulls(d.relation, t.relation) > 0
$$;
COMMENT ON FUNCTION segseq_internal.column_list IS 'segseq internal: the rows of seg_columns';

CREATE VIEW seg_columns AS SELECT * FROM segseq_internal.column_list();
COMMENT ON VIEW seg_columns IS 'segseq: every column that draws from a sequence, attached or written by hand';
COMMENT ON COLUMN seg_columns.name IS 'the sequence; NULL if the default computes its name';
COMMENT ON COLUMN seg_columns.relation IS 'the table';
COMMENT ON COLUMN seg_columns.column_name IS 'the column that receives the values';
COMMENT ON COLUMN seg_columns.shard IS 'the shard that it draws for; NULL if it names none, or computes it';
COMMENT ON COLUMN seg_columns.source IS 'default, domain, trigger, or expression if the default computes on the value';
COMMENT ON COLUMN seg_columns.auto_increment IS 'whether it behaves like AUTO_INCREMENT';
COMMENT ON COLUMN seg_columns.shard_from IS 'the column that gives each row its shard';
COMMENT ON COLUMN seg_columns.holds IS 'the shards whose rows the table takes; NULL if it takes any';

-- They show nothing that the system catalogs do not show to everyone.
GRANT SELECT ON segseq_internal.defaults, segseq_internal.triggers, segseq_internal.holds TO PUBLIC;
