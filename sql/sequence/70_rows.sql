-- Reading the rows of sequences with the rights of the caller.

CREATE FUNCTION segseq_internal.require_privilege(privilege text) RETURNS void
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_require_privilege';
COMMENT ON FUNCTION segseq_internal.require_privilege IS 'segseq internal: fails unless the caller has this right on increment_config';

CREATE FUNCTION segseq_internal.may_draw(role oid, usage_role text) RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_may_draw';
COMMENT ON FUNCTION segseq_internal.may_draw IS 'segseq internal: whether a role may draw from a sequence that has this usage_role';

CREATE FUNCTION segseq_internal.has_usage(role oid, usage_role text) RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_has_usage';
COMMENT ON FUNCTION segseq_internal.has_usage IS 'segseq internal: whether a role passes this usage_role, whatever its rights on increment_config';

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

CREATE FUNCTION segseq_internal.node_among(citus_groups integer[]) RETURNS integer
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_node_among';
COMMENT ON FUNCTION segseq_internal.node_among IS 'segseq internal: this node''s place among Citus groups; without them, segseq.node_id';

CREATE FUNCTION segseq_internal.stripe_node(config increment_config) RETURNS integer
LANGUAGE sql STABLE AS $$ SELECT segseq_internal.node_among($1.citus_groups) $$;
COMMENT ON FUNCTION segseq_internal.stripe_node IS 'segseq internal: the node id that picks this database''s stripe of a sequence';
