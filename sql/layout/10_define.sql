-- Checking a layout, and the layouts that are built in.

COMMENT ON TABLE seg_layouts IS 'segseq: one row for each Snowflake layout';
COMMENT ON COLUMN seg_layouts.name IS 'the name of the layout, matched exactly';
COMMENT ON COLUMN seg_layouts.epoch IS 'the instant at which the time field is 0';
COMMENT ON COLUMN seg_layouts.tick IS 'the unit of the time field';
COMMENT ON COLUMN seg_layouts.fields IS 'the fields and their widths, from the highest bits to the lowest';
COMMENT ON COLUMN seg_layouts.ends_at IS 'maintained: when the time bits run out';
COMMENT ON COLUMN seg_layouts.built_in IS 'maintained: whether the layout comes with the extension';
COMMENT ON COLUMN seg_layouts.spec IS 'maintained: the definition as JSON, which a sequence copies';

CREATE FUNCTION segseq_internal.layout_time(layout text, spec text, id bigint) RETURNS timestamptz
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'segseq_layout_time';

COMMENT ON FUNCTION segseq_internal.layout_time(text, text, bigint) IS
    'segseq internal: when a layout reaches an ID, or ends if that is sooner; an error if the layout is invalid';

-- A program or a dump of 0.1.0 may bring a layout of its own named sonyflake2.
CREATE FUNCTION segseq_internal.layout_give_way(layout text) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'segseq_layout_give_way';

COMMENT ON FUNCTION segseq_internal.layout_give_way IS
    'segseq internal: frees the name of a newer built-in layout that no sequence uses, for a role that may create layouts';

CREATE FUNCTION segseq_internal.layout_define() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    field_syntax constant text := $re$\s*(time|node|shard|counter)\s*:\s*([0-9]{1,9})\s*$re$;
    epoch_ms numeric := extract(epoch FROM NEW.epoch) * 1000;
    tick_ms numeric := extract(epoch FROM NEW.tick) * 1000;
    field_list jsonb;
    problem text;
BEGIN
    IF num_nulls(NEW.name, NEW.epoch, NEW.tick, NEW.fields) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the name, epoch, tick and fields of a layout must not be null';
    ELSIF greatest(octet_length(NEW.name), octet_length(NEW.fields)) > 8192 THEN
        RAISE program_limit_exceeded USING
            MESSAGE = 'the name or the fields of a layout are too long', DETAIL = 'The limit for each is 8192 bytes.';
    END IF;
    problem := CASE
        WHEN NEW.name = '' THEN 'Its name is empty.'
        WHEN lower(NEW.fields COLLATE "C") !~ format('^%1$s(,%1$s)*$', field_syntax) THEN
            'The fields must be a list such as ''time:41, node:10, counter:12'', of time, node, shard and counter.'
        WHEN NOT abs(epoch_ms) < 1e18 OR epoch_ms <> trunc(epoch_ms) THEN
            'The epoch must be a finite instant, in whole milliseconds.'
        WHEN NOT abs(tick_ms) < 1e18 OR tick_ms <> trunc(tick_ms) THEN
            'The tick must be a whole number of milliseconds.'
    END;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" is invalid', NEW.name), DETAIL = problem;
    END IF;

    SELECT string_agg(part[1] || ':' || part[2]::integer, ', ' ORDER BY place),
           jsonb_agg(jsonb_build_object('kind', part[1], 'bits', part[2]::integer) ORDER BY place)
    INTO NEW.fields, field_list
    FROM regexp_matches(lower(NEW.fields COLLATE "C"), field_syntax, 'g') WITH ORDINALITY AS field (part, place);
    NEW.spec := jsonb_build_object('epoch_ms', epoch_ms::bigint, 'tick_ms', tick_ms::bigint, 'fields', field_list);
    NEW.ends_at := segseq_internal.layout_time(NEW.name, NEW.spec, 9223372036854775807);

    IF TG_OP = 'INSERT' AND NOT NEW.built_in THEN
        PERFORM segseq_internal.layout_give_way(NEW.name);
    END IF;
    -- A restore or a subscription brings layouts that the database may already have.
    IF TG_OP = 'INSERT'
       AND EXISTS (SELECT FROM @extschema@.seg_layouts WHERE name = NEW.name AND spec = NEW.spec) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END
$$;

COMMENT ON FUNCTION segseq_internal.layout_define() IS 'segseq internal: checks a layout and derives its maintained columns';

CREATE TRIGGER segseq_define BEFORE INSERT OR UPDATE ON seg_layouts
FOR EACH ROW EXECUTE FUNCTION segseq_internal.layout_define();
ALTER TABLE seg_layouts ENABLE ALWAYS TRIGGER segseq_define;
COMMENT ON TRIGGER segseq_define ON seg_layouts IS 'segseq: checks a layout, and sets its spec';

INSERT INTO seg_layouts (name, epoch, tick, fields, built_in) VALUES
    ('twitter',   '2010-11-04 01:42:54.657+00', '1 ms',  'time:41, node:10, counter:12',  true),
    ('discord',   '2015-01-01 00:00:00+00',     '1 ms',  'time:42, node:10, counter:12',  true),
    ('instagram', '2011-08-24 21:07:01.721+00', '1 ms',  'time:41, shard:13, counter:10', true),
    ('sonyflake', '2014-09-01 00:00:00+00',     '10 ms', 'time:39, counter:8, node:16',   true),
    ('sonyflake2', '2025-01-01 00:00:00+00',    '10 ms', 'time:39, counter:8, node:16',   true),
    ('mastodon',  '1970-01-01 00:00:00+00',     '1 ms',  'time:48, counter:16',           true),
    ('pgedge',    '2023-01-01 00:00:00+00',     '1 ms',  'time:41, node:10, counter:12',  true),
    ('js53',      '2024-01-01 00:00:00+00',     '1 ms',  'time:41, counter:12',           true)
ON CONFLICT DO NOTHING;
