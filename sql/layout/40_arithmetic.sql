-- What a sequence's layout makes of its values.

CREATE FUNCTION segseq_internal.layout_bits(config increment_config, kind text) RETURNS integer
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT sum((field ->> 'bits')::integer)::integer
    FROM jsonb_array_elements(config.layout_spec::jsonb -> 'fields') field
    WHERE kind IS NULL OR field ->> 'kind' = kind
$$;
COMMENT ON FUNCTION segseq_internal.layout_bits IS 'segseq internal: the width of one field of a sequence''s layout, or of all';

CREATE FUNCTION segseq_internal.carries_shard(config increment_config) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT config.routable OR config.table_total > 0 AND segseq_internal.layout_bits(config, 'shard') IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_internal.carries_shard IS 'segseq internal: whether every draw must name a shard';

CREATE FUNCTION segseq_internal.last_value(config increment_config) RETURNS bigint
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(config.max_value, 2::numeric ^ segseq_internal.layout_bits(config, NULL) - 1)::bigint
$$;
COMMENT ON FUNCTION segseq_internal.last_value IS 'segseq internal: the highest value that max_value and the layout allow';

CREATE FUNCTION segseq_internal.value_at(config increment_config, at timestamptz) RETURNS numeric
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT trunc(floor((extract(epoch FROM at) * 1000 - (spec ->> 'epoch_ms')::bigint) / (spec ->> 'tick_ms')::bigint)
        * 2::numeric ^ (segseq_internal.layout_bits(config, NULL) - segseq_internal.layout_bits(config, 'time')))
    FROM (SELECT config.layout_spec::jsonb) layout (spec)
    WHERE spec IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_internal.value_at IS 'segseq internal: the lowest value of an instant; NULL for a counted sequence';
