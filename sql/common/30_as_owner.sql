-- Reading a user's table without lending the reader's rights to the code of its owner.

CREATE FUNCTION segseq_internal.query_as_owner(relation regclass, query text) RETURNS text
LANGUAGE c STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS 'MODULE_PATHNAME', 'segseq_query_as_owner';
COMMENT ON FUNCTION segseq_internal.query_as_owner IS
    'segseq internal: the first value of a query, run with the rights of the table''s owner; for a caller who could become that owner';

-- With an index on the column, this reads a few pages however small the planner thinks the table is.
CREATE FUNCTION segseq_internal.highest_as_owner(
    relation regclass, column_name text, low bigint, high bigint, width bigint, stripes bigint, stripe bigint) RETURNS text
LANGUAGE c STRICT
SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET enable_indexscan = on SET jit = off
AS 'MODULE_PATHNAME', 'segseq_highest_as_owner';
COMMENT ON FUNCTION segseq_internal.highest_as_owner IS 'segseq internal: the query of segseq_internal.highest, run with the rights of the table''s owner';

-- An index may call a function that finds others only on the application's search_path, as in GMOD's Chado.
-- A schema goes on the path only if nobody could put a function there to gain the rights of the table's owner.
CREATE FUNCTION segseq_internal.query_on_own_path(relation regclass, query text) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    SELECT segseq_internal.query_as_owner(relation, format('SET LOCAL search_path = %s pg_temp; %s', (
        SELECT string_agg(quote_ident(n.nspname) || ',', ' ' ORDER BY n.oid <> c.relnamespace)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace OR n.nspname = 'public'
        WHERE c.oid = relation AND NOT EXISTS (
            SELECT FROM pg_roles r
            WHERE (has_schema_privilege(r.oid, n.oid, 'CREATE') OR pg_has_role(r.oid, n.nspowner, 'MEMBER'))
              AND NOT pg_has_role(r.oid, c.relowner, 'MEMBER') AND r.rolname <> 'pg_database_owner')), query))
$$;
COMMENT ON FUNCTION segseq_internal.query_on_own_path IS 'segseq internal: query_as_owner with the schema of the table on the search_path, where that is safe';

CREATE FUNCTION segseq_internal.highest(
    relation regclass, column_name text, low bigint DEFAULT -9223372036854775807, high bigint DEFAULT 9223372036854775807,
    width bigint DEFAULT 1, stripes bigint DEFAULT 1, stripe bigint DEFAULT 0) RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest numeric;
BEGIN
    highest := segseq_internal.highest_as_owner(relation, column_name, low, high, width, stripes, stripe);
    -- Rolling back frees the locks on its indexes, of which a large family has too many to keep.
    RAISE SQLSTATE 'SEG00';
EXCEPTION
    WHEN SQLSTATE 'SEG00' THEN RETURN highest;
    WHEN OTHERS THEN
        -- A table that has been dropped meanwhile holds nothing.
        IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation) THEN
            RETURN NULL;
        ELSIF SQLSTATE NOT IN ('42883', '42704', '42P01') THEN
            RAISE;
        END IF;
        BEGIN
            RETURN segseq_internal.query_on_own_path(relation, format(
                'SELECT max(%1$I) FROM ONLY %2$s WHERE %1$I BETWEEN %3$s AND %4$s AND %1$I::bigint / %5$s %% %6$s = %7$s',
                column_name, relation, low, high, width, stripes, stripe));
        EXCEPTION WHEN undefined_function OR undefined_object OR undefined_table THEN
            RAISE USING ERRCODE = SQLSTATE, MESSAGE = format('cannot read table %s: %s', relation, SQLERRM),
                HINT = 'If an index calls a function that relies on search_path, give the function one with ALTER FUNCTION ... SET search_path.';
        END;
END
$$;
COMMENT ON FUNCTION segseq_internal.highest IS
    'segseq internal: the highest ID in a table, its children aside, between two bounds and on one stripe';

-- Anybody may give a table of theirs our default, or a family's name, and store any ID in it.
CREATE FUNCTION segseq_internal.owner_without_rights(relation regclass, usage_role text) RETURNS regrole
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT relowner FROM pg_class
        WHERE oid = relation AND NOT segseq_internal.may_draw(relowner, usage_role));
END
$$;
COMMENT ON FUNCTION segseq_internal.owner_without_rights IS
    'segseq internal: the owner of a table if that role may not draw, so that its IDs must not move the sequence';

CREATE FUNCTION segseq_internal.let_draw_sql(role regrole, usage_role text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(format('GRANT SELECT ON %s TO %s;', '@extschema@.increment_config'::regclass, role),
                  ' GRANT ' || quote_ident(usage_role) || ' TO ' || role::text || ';')
$$;
COMMENT ON FUNCTION segseq_internal.let_draw_sql IS 'segseq internal: the statements that let a role draw';
