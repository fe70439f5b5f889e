-- Creating and dropping layouts, and reading IDs with them.

CREATE FUNCTION seg_create_layout(
    name text,
    epoch timestamptz,
    fields text,
    tick interval DEFAULT '1 millisecond',
    if_not_exists boolean DEFAULT false
) RETURNS void
-- A custom plan would copy each argument before the table's trigger has checked its size.
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_variable
DECLARE
    created @extschema@.seg_layouts;
BEGIN
    INSERT INTO @extschema@.seg_layouts (name, epoch, fields, tick) VALUES (name, epoch, fields, tick)
    ON CONFLICT DO NOTHING RETURNING * INTO created;
    IF NOT FOUND AND if_not_exists THEN
        RAISE NOTICE 'layout "%" already exists, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE unique_violation USING MESSAGE = format('layout "%s" already exists', name);
    -- The table itself does not consult the clock, so that a restore cannot depend on it.
    ELSIF epoch > clock_timestamp() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" is invalid', name),
            DETAIL = 'Its epoch lies in the future.';
    ELSIF created.ends_at <= clock_timestamp() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" is invalid', name),
            DETAIL = format('Its time bits ran out at %s.', created.ends_at),
            HINT = 'Choose a later epoch, a longer tick or more time bits.';
    END IF;
END
$$;

COMMENT ON FUNCTION seg_create_layout(text, timestamptz, text, interval, boolean) IS
    'segseq: defines a Snowflake layout; fields run from high bits to low, as in ''time:41, node:10, counter:12''';

CREATE FUNCTION seg_drop_layout(name text, if_exists boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the name of a layout must not be null';
    END IF;
    DELETE FROM @extschema@.seg_layouts layout WHERE layout.name = name;
    IF NOT FOUND AND if_exists THEN
        RAISE NOTICE 'layout "%" does not exist, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('layout "%s" does not exist', name);
    END IF;
END
$$;

COMMENT ON FUNCTION seg_drop_layout(text, boolean) IS 'segseq: drops a Snowflake layout that no sequence uses';

CREATE FUNCTION seg_decode(
    id bigint,
    layout text,
    OUT created_at timestamptz,
    OUT node bigint,
    OUT shard bigint,
    OUT counter bigint
) LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_decode(bigint, text) IS
    'segseq: the fields of a Snowflake ID; NULL for those that the layout lacks';

CREATE FUNCTION seg_id_at(at timestamptz, layout text) RETURNS bigint
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_id_at(timestamptz, text) IS
    'segseq: the lowest Snowflake ID of an instant, for range scans and partition bounds';
