-- Skipping the values that a failover or a recovery may have lost.

CREATE FUNCTION segseq_internal.failovers_since(system_identifier bigint, timeline bigint) RETURNS bigint
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_failovers_since';
COMMENT ON FUNCTION segseq_internal.failovers_since IS
    'segseq internal: how many timelines have begun since a row was written on this one; 0 on a standby';

CREATE FUNCTION segseq_internal.slot_spacing(config increment_config) RETURNS bigint
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT config.node_total::bigint * CASE WHEN config.routable THEN config.table_total ELSE 1 END
$$;
COMMENT ON FUNCTION segseq_internal.slot_spacing IS 'segseq internal: how far the mark of a counted sequence moves for each value drawn';

CREATE FUNCTION segseq_internal.mark_after_skip(config increment_config) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN config.failover_skip IS NULL OR config.layout IS NOT NULL THEN config.start_value
        ELSE least(9223372036854775807, config.start_value + config.failover_skip::numeric * segseq_internal.slot_spacing(config)
            * segseq_internal.failovers_since(config.system_identifier, config.timeline))::bigint END
$$;
COMMENT ON FUNCTION segseq_internal.mark_after_skip IS 'segseq internal: the mark of a sequence once any skip that is due has been made';

CREATE FUNCTION segseq_internal.first_slot(config increment_config, mark bigint) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(9223372036854775807, mark + coalesce(mod(mod(lowest - mark, spacing) + spacing, spacing), 0))::bigint
    FROM segseq_internal.slot_spacing(config) spacing,
         LATERAL (SELECT spacing / config.node_total * CASE WHEN config.node_total = 1 THEN 0
                         WHEN config.servers IS NULL THEN segseq_internal.stripe_node(config) END::numeric) stripe (lowest)
$$;
COMMENT ON FUNCTION segseq_internal.first_slot IS
    'segseq internal: the first value of this node at or above a mark; the mark itself if the stripe is not known';

CREATE FUNCTION segseq_internal.has_room(config increment_config, count bigint) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.mark_after_skip(config) + count::numeric * segseq_internal.slot_spacing(config) <= config.max_value
$$;
COMMENT ON FUNCTION segseq_internal.has_room IS 'segseq internal: whether a value is left after any skip that is due, and so many values more';

-- It updates the rows and does not go through the pools, so it also reaches a sequence that cannot
-- draw just now: one that is void, or lacks a node id or a worker.
CREATE FUNCTION segseq_internal.skip(count bigint, name text) RETURNS TABLE (sequence text, next_value bigint, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    due    integer[];
    moving integer[];
BEGIN
    PERFORM segseq_internal.require_privilege('UPDATE'), segseq_internal.require_privilege('SELECT');
    IF count IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'count must not be null';
    ELSIF count < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot skip %s values', count), DETAIL = 'count must be 0 or more.';
    ELSIF name IS NOT NULL THEN
        IF (segseq_internal.config_of(name, may_be_void => true)).layout IS NOT NULL THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot skip values of sequence "%s"', name),
                DETAIL = 'It is time-based, so its values follow the clock.',
                HINT = 'To move it past a certain ID, use seg_setval().';
        END IF;
    END IF;

    -- In a fixed order, so that two calls cannot deadlock. A row that stays as it is must not be
    -- locked, as this transaction could then not draw from it.
    SELECT array_agg(id) FILTER (WHERE is_due), array_agg(id) FILTER (WHERE moves) INTO due, moving
    FROM (
        SELECT c.id, segseq_internal.mark_after_skip(c) > c.start_value AS is_due,
               count > 0 AND segseq_internal.has_room(c, count) AS moves
        FROM @extschema@.increment_config c
        WHERE c.layout IS NULL AND (name IS NULL OR c.table_name = name)
          AND (segseq_internal.mark_after_skip(c) > c.start_value AND segseq_internal.has_room(c, 0)
               OR count > 0 AND segseq_internal.has_room(c, count))
        ORDER BY c.id FOR NO KEY UPDATE
    ) locked;
    -- Any change to a row makes the skip that is due.
    UPDATE @extschema@.increment_config SET failover_skip = failover_skip WHERE id = ANY (due);
    UPDATE @extschema@.increment_config c SET start_value = start_value + count * segseq_internal.slot_spacing(c)
    WHERE id = ANY (moving);

    RETURN QUERY
    SELECT c.table_name::text,
           CASE WHEN p.values_in_memory > 0 THEN p.next_value
                WHEN segseq_internal.has_room(c, 0) THEN segseq_internal.first_slot(c, c.start_value) END,
           CASE WHEN segseq_internal.mark_after_skip(c) > c.start_value AND NOT segseq_internal.has_room(c, 0) THEN
                    format('It has no room for the skip that is due, as its mark is %s and its max_value is %s. '
                        'Draws fail until you raise max_value or lower failover_skip.', c.start_value, c.max_value)
                WHEN count > 0 AND (c.id = ANY (moving)) IS NOT TRUE THEN
                    format('It has no room to skip %s values, as its mark is %s and its max_value is %s. '
                        'Skip fewer, or raise max_value.', count, c.start_value, c.max_value) END
    FROM @extschema@.increment_config c LEFT JOIN segseq_internal.pools() p ON p.name = c.table_name
    WHERE c.layout IS NULL AND (skip.name IS NULL OR c.table_name = skip.name)
    ORDER BY c.table_name COLLATE "C";
END
$$;
COMMENT ON FUNCTION segseq_internal.skip IS 'segseq internal: seg_skip, whose argument and column of one name PL/pgSQL cannot have';

CREATE FUNCTION seg_skip(count bigint, name text DEFAULT NULL) RETURNS TABLE (name text, next_value bigint, problem text)
LANGUAGE sql AS $$ SELECT * FROM segseq_internal.skip($1, $2) $$;
COMMENT ON FUNCTION seg_skip IS
    'makes any skip that is due after a failover, and then skips count values more, in one sequence or in every counted one';
