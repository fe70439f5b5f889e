-- What a sequence's layout makes of its values. The library does the arithmetic.

CREATE FUNCTION segseq_internal.layout_limits(
    spec text, max_value bigint, routable boolean, table_total integer,
    OUT last_value bigint, OUT carries_shard boolean, OUT highest_node bigint
) LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'segseq_layout_limits';
COMMENT ON FUNCTION segseq_internal.layout_limits IS 'segseq internal: the limits of a sequence with these columns';

CREATE FUNCTION segseq_internal.layout_value(layout text, spec text, at timestamptz) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'segseq_layout_value';
COMMENT ON FUNCTION segseq_internal.layout_value IS 'segseq internal: seg_id_at for a layout with this definition';

CREATE FUNCTION segseq_internal.carries_shard(config increment_config) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (segseq_internal.layout_limits($1.layout_spec, $1.max_value, $1.routable, $1.table_total)).carries_shard
$$;
COMMENT ON FUNCTION segseq_internal.carries_shard IS 'segseq internal: whether every draw must name a shard';

CREATE FUNCTION segseq_internal.last_value(config increment_config) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT (segseq_internal.layout_limits($1.layout_spec, $1.max_value, $1.routable, $1.table_total)).last_value
$$;
COMMENT ON FUNCTION segseq_internal.last_value IS 'segseq internal: the highest value that max_value and the layout allow';

CREATE FUNCTION segseq_internal.value_at(config increment_config, at timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT segseq_internal.layout_value($1.layout, $1.layout_spec, $2) $$;
COMMENT ON FUNCTION segseq_internal.value_at IS 'segseq internal: the lowest value of an instant; NULL for a counted sequence';
