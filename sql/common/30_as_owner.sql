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
        IF EXISTS (SELECT FROM pg_class WHERE oid = relation) THEN
            RAISE;
        END IF;
        RETURN NULL;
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
