-- Creating and dropping sequences.

CREATE FUNCTION segseq_internal.require(name text, privilege text, must_exist boolean) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_require';
COMMENT ON FUNCTION segseq_internal.require IS
    'segseq internal: raises the usual error for a null name, a missing privilege on increment_config, or a missing sequence';

CREATE FUNCTION seg_create(
    name text, shards integer DEFAULT 0, column_name text DEFAULT 'id', start bigint DEFAULT 1,
    step integer DEFAULT 10000, if_not_exists boolean DEFAULT false,
    max_value bigint DEFAULT 9223372036854775806, max_offset integer DEFAULT 1000000, cache integer DEFAULT 1024,
    routable boolean DEFAULT false, usage_role text DEFAULT NULL, node_total integer DEFAULT 1,
    servers text[] DEFAULT NULL, layout text DEFAULT NULL, flag integer DEFAULT 0
) RETURNS void
-- A custom plan would copy each argument before the table's trigger has checked its size.
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF octet_length(name) > 8192 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'sequence name is too long', DETAIL = 'A name has at most 128 characters.';
    END IF;
    PERFORM segseq_internal.require(name, 'INSERT', false);
    -- The columns' types would cut off trailing spaces, or raise an error that names nothing.
    IF length(name) > 128 OR length(column_name) > 63 OR flag NOT IN (0, 1) THEN
        RAISE 'invalid configuration for sequence "%"', name USING ERRCODE = '22023', DETAIL = CASE
            WHEN length(name) > 128 THEN 'A name has at most 128 characters.'
            WHEN length(column_name) > 63 THEN 'column_name has at most 63 characters.'
            ELSE format('flag is %s, but must be from 0 to 1.', flag) END;
    END IF;
    INSERT INTO @extschema@.increment_config (
        table_name, table_total, column_name, start_value, offset_value, flag, max_value, max_offset,
        cache, routable, usage_role, node_total, servers, layout)
    VALUES (name, shards, column_name, start, step, flag, max_value, max_offset,
        cache, routable, usage_role, node_total, servers, layout)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND AND if_not_exists THEN
        RAISE NOTICE 'sequence "%" already exists, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE 'sequence "%" already exists', name USING ERRCODE = '23505';
    END IF;
END
$$;
COMMENT ON FUNCTION seg_create IS 'creates a sequence: inserts its row into increment_config';

CREATE FUNCTION seg_drop(name text, if_exists boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.require(name, 'DELETE', false);
    PERFORM segseq_internal.require(name, 'SELECT', if_exists IS NOT TRUE);
    DELETE FROM @extschema@.increment_config WHERE table_name = name;
    IF NOT FOUND AND if_exists THEN
        RAISE NOTICE 'sequence "%" does not exist, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE 'sequence "%" does not exist', name USING ERRCODE = '42704';
    END IF;
END
$$;
COMMENT ON FUNCTION seg_drop IS 'drops a sequence that no column draws from';
