-- Moving a sequence.

CREATE FUNCTION seg_setval(name text, value bigint, force boolean DEFAULT false) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_setval IS
    'moves a sequence so that every later value is above the given one, and returns the lowest value that can still be drawn; with force, it may also move back';

CREATE FUNCTION segseq_internal.advance(name text, value bigint) RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_advance';
COMMENT ON FUNCTION segseq_internal.advance IS 'segseq internal: seg_setval without its notice';

CREATE FUNCTION segseq_advance_here(name text, value bigint) RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_advance_here IS 'segseq internal: segseq_internal.advance for this database alone';

CREATE FUNCTION segseq_internal.restripe(name text, node_total integer, start bigint, citus_groups integer[]) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_restripe';
COMMENT ON FUNCTION segseq_internal.restripe IS 'segseq internal: seg_restripe, with the Citus node groups that the stripes belong to';

CREATE FUNCTION seg_restripe(name text, node_total integer, start bigint) RETURNS void
LANGUAGE sql AS $$ SELECT segseq_internal.restripe($1, $2, $3, NULL) $$;
COMMENT ON FUNCTION seg_restripe IS
    'changes the number of stripes; start must be above every value that any node draws before it makes the same change';

CREATE FUNCTION segseq_internal.with_headroom(highest numeric, headroom bigint) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF headroom IS NULL OR headroom < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'headroom must be 0 or more';
    END IF;
    RETURN CASE WHEN headroom > 0 THEN greatest(highest, 0) + headroom ELSE greatest(highest, -1) END;
END
$$;
COMMENT ON FUNCTION segseq_internal.with_headroom IS 'segseq internal: the value to move above; -1 where any will do';

CREATE FUNCTION segseq_internal.move_above(config increment_config, value numeric) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value >= segseq_internal.last_value(config) THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('sequence "%s" has no values above %s', config.table_name, value),
            DETAIL = format('Its last value is %s.', segseq_internal.last_value(config));
    END IF;
    RETURN segseq_internal.advance(config.table_name, ceil(value)::bigint);
END
$$;
COMMENT ON FUNCTION segseq_internal.move_above IS 'segseq internal: moves a sequence above a value, and returns its next one';
