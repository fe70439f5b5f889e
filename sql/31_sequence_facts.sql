-- What the functions for adopting and operating need to know about a sequence.

CREATE FUNCTION segseq_require_privilege(privilege text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config constant regclass := @extschema@.segseq_schema() || '.increment_config';
BEGIN
    IF NOT has_table_privilege(config, privilege) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for table increment_config',
            HINT = format('GRANT %s ON %s TO %I;', privilege, config, current_user);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_require_privilege IS 'segseq internal: fails unless the caller has this right on increment_config';

-- Views read the rows through this function, so that the reader's rights count and not their owner's.
CREATE FUNCTION segseq_rows() RETURNS SETOF increment_config
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT @extschema@.segseq_require_privilege('SELECT');
    SELECT * FROM @extschema@.increment_config
$$;
COMMENT ON FUNCTION segseq_rows IS 'segseq internal: increment_config, read with the rights of the caller';

CREATE FUNCTION segseq_row(name text, may_be_void boolean DEFAULT false) RETURNS increment_config
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config @extschema@.increment_config;
BEGIN
    PERFORM @extschema@.segseq_require(name, 'SELECT', true);
    SELECT * INTO config FROM @extschema@.increment_config WHERE table_name = name;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('sequence "%s" does not exist', name);
    END IF;
    IF config.flag <> 0 AND NOT may_be_void THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence "%s" is void', name),
            HINT = @extschema@.segseq_update_sql(name, 'flag = 0');
    END IF;
    RETURN config;
END
$$;
COMMENT ON FUNCTION segseq_row IS 'segseq internal: the row of a sequence, or an error';

CREATE FUNCTION segseq_update_sql(name text, assignments text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('UPDATE %s.increment_config SET %s WHERE table_name = %L;', @extschema@.segseq_schema(), assignments, name)
$$;
COMMENT ON FUNCTION segseq_update_sql IS 'segseq internal: the statement that changes the row of a sequence';

CREATE FUNCTION segseq_call_sql(function_name text, VARIADIC arguments text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s.%s(%s)', @extschema@.segseq_schema(), function_name, array_to_string(arguments, ', '))
$$;
COMMENT ON FUNCTION segseq_call_sql IS 'segseq internal: a call of one of our functions, without the arguments that are NULL';

CREATE FUNCTION segseq_comment_sql(advice text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT '-- ' || regexp_replace(advice, E'[\n\r]+', E'\n-- ', 'g')
$$;
COMMENT ON FUNCTION segseq_comment_sql IS 'segseq internal: a fix that needs a person, as a comment that no name can break out of';

CREATE FUNCTION segseq_layout_bits(config increment_config, kind text) RETURNS integer
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT sum((field ->> 'bits')::integer)::integer
    FROM jsonb_array_elements(config.layout_spec::jsonb -> 'fields') field
    WHERE kind IS NULL OR field ->> 'kind' = kind
$$;
COMMENT ON FUNCTION segseq_layout_bits IS 'segseq internal: the width of one field of a sequence''s layout, or of all';

CREATE FUNCTION segseq_carries_shard(config increment_config) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT config.routable OR config.table_total > 0 AND @extschema@.segseq_layout_bits(config, 'shard') IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_carries_shard IS 'segseq internal: whether every draw must name a shard';

CREATE FUNCTION segseq_last_value(config increment_config) RETURNS bigint
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(config.max_value, 2::numeric ^ @extschema@.segseq_layout_bits(config, NULL) - 1)::bigint
$$;
COMMENT ON FUNCTION segseq_last_value IS 'segseq internal: the highest value that max_value and the layout allow';

CREATE FUNCTION segseq_value_at(config increment_config, at timestamptz) RETURNS numeric
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT trunc(floor((extract(epoch FROM at) * 1000 - (spec ->> 'epoch_ms')::bigint) / (spec ->> 'tick_ms')::bigint)
        * 2::numeric ^ (@extschema@.segseq_layout_bits(config, NULL) - @extschema@.segseq_layout_bits(config, 'time')))
    FROM (SELECT config.layout_spec::jsonb) layout (spec)
    WHERE spec IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_value_at IS 'segseq internal: the lowest value of an instant; NULL for a counted sequence';

CREATE FUNCTION segseq_stripe_node(config increment_config) RETURNS integer
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF config.citus_groups IS NOT NULL AND to_regclass('pg_catalog.pg_dist_local_group') IS NOT NULL THEN
        RETURN array_position(config.citus_groups, (SELECT groupid FROM pg_dist_local_group));
    END IF;
    RETURN @extschema@.segseq_node_id();
END
$$;
COMMENT ON FUNCTION segseq_stripe_node IS 'segseq internal: the node id that picks this database''s stripe of a sequence';

CREATE FUNCTION segseq_require_read_committed(function_name text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s must run in a READ COMMITTED transaction', function_name),
            DETAIL = 'This transaction cannot see IDs that were committed after it began.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_require_read_committed IS 'segseq internal: fails unless each query sees all committed rows';

CREATE FUNCTION segseq_with_headroom(highest numeric, headroom bigint) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF headroom IS NULL OR headroom < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'headroom must be 0 or more';
    END IF;
    RETURN CASE WHEN headroom > 0 THEN greatest(highest, 0) + headroom ELSE greatest(highest, -1) END;
END
$$;
COMMENT ON FUNCTION segseq_with_headroom IS 'segseq internal: the value to move above; -1 where any will do';

CREATE FUNCTION segseq_move_above(config increment_config, value numeric) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value >= @extschema@.segseq_last_value(config) THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('sequence "%s" has no values above %s', config.table_name, value),
            DETAIL = format('Its last value is %s.', @extschema@.segseq_last_value(config));
    END IF;
    RETURN @extschema@.segseq_advance(config.table_name, ceil(value)::bigint);
END
$$;
COMMENT ON FUNCTION segseq_move_above IS 'segseq internal: moves a sequence above a value, and returns its next one';

CREATE FUNCTION segseq_list(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_to_string(items[1:10], ', ')
        || CASE WHEN cardinality(items) > 10 THEN format(' and %s more', cardinality(items) - 10) ELSE '' END
$$;
COMMENT ON FUNCTION segseq_list IS 'segseq internal: a list that is short enough for a message';
