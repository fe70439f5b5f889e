-- What the extension does with its library.

CREATE FUNCTION segseq.home() RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'segseq' $$;
COMMENT ON FUNCTION segseq.home IS 'segseq internal: the schema of these functions';

CREATE FUNCTION segseq.reserve_block(name text, block bigint, floor bigint, dry_run boolean) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = format('cannot take a block from sequence "%s" without the extension', name),
        HINT = 'Call seg_reserve in the central database, commit, and pass its first_value to seg_lend.';
END
$$;
COMMENT ON FUNCTION segseq.reserve_block IS 'segseq internal: refuses the argument "name" of seg_lend';

-- Planning a query can run code of the table's owner, and plain SQL cannot safely take on that role.
CREATE FUNCTION segseq.highest(relation regclass, column_name text, low bigint, high bigint) RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off AS $$
DECLARE
    owner   constant regrole := (SELECT relowner FROM pg_class WHERE oid = relation);
    highest numeric;
BEGIN
    IF NOT pg_has_role(owner, (SELECT oid FROM pg_roles WHERE rolname = current_user), 'MEMBER') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('reading %s would lend your rights to its owner, so run SET ROLE %s first', relation, owner);
    ELSIF row_security_active(relation) THEN
        PERFORM segseq.lock_relations(ARRAY[relation]);
        EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', relation);
    END IF;
    EXECUTE format('SELECT max(%1$I) FROM ONLY %2$s WHERE %1$I BETWEEN $1 AND $2', column_name, relation) INTO highest USING low, high;
    -- Rolling back frees the locks, and forces row security again before anybody could see it off.
    RAISE SQLSTATE 'SEG00';
EXCEPTION WHEN SQLSTATE 'SEG00' THEN
    RETURN highest;
END
$$;
COMMENT ON FUNCTION segseq.highest IS 'segseq internal: the highest ID in a table, its children aside, between two bounds';

-- The event triggers run as whoever migrates. These functions can do nothing that their caller could not.
CREATE FUNCTION segseq.open_to_migrations() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    GRANT USAGE ON SCHEMA segseq TO PUBLIC;
    EXECUTE (SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', string_agg(oid::regprocedure::text, ', '))
             FROM pg_proc WHERE pronamespace = 'segseq'::regnamespace AND NOT starts_with(proname, 'seg_'));
END
$$;
COMMENT ON FUNCTION segseq.open_to_migrations IS 'segseq internal: lets every role run what the event triggers of seg_lend call';
