-- Reading the rows of sequences with the rights of the caller.

CREATE FUNCTION segseq_internal.require_privilege(privilege text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config constant regclass := segseq_internal.home() || '.increment_config';
BEGIN
    IF NOT has_table_privilege(config, privilege) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for table increment_config',
            HINT = format('GRANT %s ON %s TO %I;', privilege, config, current_user);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_privilege IS 'segseq internal: fails unless the caller has this right on increment_config';

-- Views read the rows through this function, so that the reader's rights count and not their owner's.
CREATE FUNCTION segseq_internal.configs() RETURNS SETOF increment_config
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.require_privilege('SELECT');
    SELECT * FROM @extschema@.increment_config
$$;
COMMENT ON FUNCTION segseq_internal.configs IS 'segseq internal: increment_config, read with the rights of the caller';

CREATE FUNCTION segseq_internal.config_of(name text, may_be_void boolean DEFAULT false) RETURNS increment_config
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config @extschema@.increment_config;
BEGIN
    PERFORM segseq_internal.require(name, 'SELECT', true);
    SELECT * INTO config FROM @extschema@.increment_config WHERE table_name = name;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('sequence "%s" does not exist', name);
    END IF;
    IF config.flag <> 0 AND NOT may_be_void THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence "%s" is void', name),
            HINT = segseq_internal.update_sql(name, 'flag = 0');
    END IF;
    RETURN config;
END
$$;
COMMENT ON FUNCTION segseq_internal.config_of IS 'segseq internal: the row of a sequence, or an error';

CREATE FUNCTION segseq_internal.stripe_node(config increment_config) RETURNS integer
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF config.citus_groups IS NOT NULL AND to_regclass('pg_catalog.pg_dist_local_group') IS NOT NULL THEN
        RETURN array_position(config.citus_groups, (SELECT groupid FROM pg_dist_local_group));
    END IF;
    RETURN segseq_internal.node_id();
END
$$;
COMMENT ON FUNCTION segseq_internal.stripe_node IS 'segseq internal: the node id that picks this database''s stripe of a sequence';
