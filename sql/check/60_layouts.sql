-- The part of seg_check that concerns sequences with a layout.

CREATE FUNCTION segseq_internal.check_layouts()
RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT finding.severity, finding.code, config.table_name::text, finding.problem, finding.fix
    FROM @extschema@.increment_config config,
    LATERAL (
        SELECT clock_timestamp() AS clock,
               segseq_internal.stripe_node(config) AS node,
               segseq_internal.layout_time(layout, layout_spec, 0) AS epoch,
               segseq_internal.layout_time(layout, layout_spec, start_value) AS fence,
               segseq_internal.layout_time(layout, layout_spec, max_value + 1) AS ends_at,
               segseq_internal.layout_time(layout, layout_spec, 9223372036854775807) AS layout_ends_at,
               (layout_spec::jsonb ->> 'tick_ms') || ' ms' AS tick,
               string_agg(kind || ':' || bits, ', ' ORDER BY place) AS fields,
               (segseq_internal.layout_limits(layout_spec, max_value, routable, table_total)).highest_node
        FROM ROWS FROM (jsonb_to_recordset(layout_spec::jsonb -> 'fields') AS (kind text, bits integer))
             WITH ORDINALITY AS field (kind, bits, place)
    ) facts,
    LATERAL (VALUES
        (ends_at < greatest(clock, least(fence, '200000-01-01')) + interval '10 years',
         CASE WHEN ends_at < greatest(clock, least(fence, '200000-01-01')) + interval '1 year'
              THEN 'error' ELSE 'warning' END,
         'layout_ending',
         CASE WHEN ends_at < layout_ends_at
              THEN format('With max_value %s, layout "%s" has no IDs after %s.', max_value, layout, ends_at)
              ELSE format('Layout "%s" has no IDs after %s. Move its tables to a sequence with a longer layout.',
                          layout, ends_at) END,
         CASE WHEN ends_at < layout_ends_at THEN
             format('UPDATE %s SET max_value = DEFAULT WHERE table_name = %L;', config.tableoid::regclass, table_name)
         END),

        (fence > clock + current_setting('segseq.max_clock_lead')::interval + interval '1 minute'
             AND (first_value IS NOT NULL OR epoch <= clock),
         'warning', 'clock_behind',
         format('The clock reads %s, but the mark stands at %s. IDs stay unique and rising, '
                'but bear a later time than the clock until it catches up.', clock, fence),
         NULL),

        (epoch > clock AND first_value IS NULL,
         'error', 'layout_epoch_ahead',
         format('The clock reads %s, before the epoch of layout "%s", %s. Draws fail.', clock, layout, epoch),
         NULL),

        (highest_node IS NOT NULL AND (node IS NULL OR node > highest_node),
         'error', 'layout_node_id',
         format('Layout "%s" needs a node id from 0 to %s that no other database uses, but segseq.node_id is %s.',
                layout, highest_node, coalesce(node::text, 'not set')),
         segseq_internal.comment_sql(format('With such a number: ALTER DATABASE %I SET segseq.node_id = ...', current_database()))),

        (NOT EXISTS (SELECT FROM @extschema@.seg_layouts known WHERE known.name = layout),
         'warning', 'layout_missing',
         format('Layout "%s" is not in seg_layouts. Draws work, but seg_decode and seg_id_at do not.', layout),
         format('INSERT INTO %s (name, epoch, tick, fields) VALUES (%L, %L, %L, %L);',
                '@extschema@.seg_layouts'::regclass, layout, to_jsonb(epoch) #>> '{}', tick, fields)),

        (EXISTS (SELECT FROM @extschema@.seg_layouts known WHERE known.name = layout AND known.spec <> layout_spec),
         'error', 'layout_differs',
         format('It draws with another layout than the "%s" in seg_layouts, so seg_decode and seg_id_at misread its IDs.',
                layout),
         format('UPDATE %s SET epoch = %L, tick = %L, fields = %L WHERE name = %L;',
                '@extschema@.seg_layouts'::regclass, to_jsonb(epoch) #>> '{}', tick, fields, layout))
    ) finding (applies, severity, code, problem, fix)
    WHERE layout IS NOT NULL AND flag = 0 AND applies
$$;

COMMENT ON FUNCTION segseq_internal.check_layouts() IS 'segseq internal: the findings of seg_check about sequences with a layout';
