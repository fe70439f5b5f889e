-- seg_import: taking over the sequences of another allocator.

-- Each form is known by its columns, in any case of letters. tinyid stores the last value that it
-- leased, and the others the first that they did not.
CREATE FUNCTION segseq_internal.import_query(source regclass, vitess_name text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH present AS (
        SELECT jsonb_object_agg(lower(attname), quote_ident(attname)) AS c
        FROM pg_attribute WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
    ), form (expressions) AS (
        SELECT CASE
            WHEN c ?& '{table_name, start_value, offset_value}' THEN ARRAY[
                c ->> 'table_name', c ->> 'start_value', c ->> 'offset_value', c ->> 'table_total', c ->> 'column_name', c ->> 'flag']
            WHEN c ?& '{biz_tag, max_id, step}' THEN ARRAY[c ->> 'biz_tag', c ->> 'max_id', c ->> 'step']
            WHEN c ?& '{biz_type, max_id, step}' THEN ARRAY[c ->> 'biz_type', (c ->> 'max_id') || '::numeric + 1', c ->> 'step', NULL, NULL, NULL, c ->> 'delta']
            WHEN c ?& '{id, next_id, cache}' THEN ARRAY[quote_literal(vitess_name), c ->> 'next_id', c ->> 'cache']
        END FROM present
    )
    SELECT format($sql$
        SELECT (%s)::text AS name, (%s)::numeric AS first, (%s)::numeric AS step, (%s)::integer AS shards,
               (%s)::text AS column_name, (%s)::integer AS flag, (%s)::numeric AS delta
        FROM %s$sql$,
        e[1], e[2], e[3], coalesce(e[4], '0'), coalesce(e[5], 'NULL'), coalesce(e[6], '0'), coalesce(e[7], '1'), source)
    FROM form f (e) WHERE e IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_internal.import_query IS 'segseq internal: a query for the sequences in another allocator''s table';

CREATE FUNCTION seg_import(source regclass, headroom bigint DEFAULT 0)
RETURNS TABLE (name text, next_value bigint, created boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    query  constant text := segseq_internal.import_query(source, (SELECT relname FROM pg_class WHERE oid = source));
    theirs record;
    ours   @extschema@.increment_config;
    above  numeric;
BEGIN
    PERFORM segseq_internal.require_read_committed('seg_import');
    PERFORM segseq_internal.require_privilege('SELECT');
    PERFORM segseq_internal.with_headroom(0, headroom);
    IF source IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'source must not be null';
    ELSIF source = (segseq_internal.home() || '.increment_config')::regclass THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is the extension''s own table', source), HINT = 'Name the other table with its schema.';
    ELSIF query IS NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot import sequences from %s', source),
            DETAIL = 'It needs the columns of Leaf (biz_tag, max_id, step), tinyid (biz_type, max_id, step), '
                'Vitess (id, next_id, cache) or increment_config (table_name, start_value, offset_value).';
    END IF;

    FOR theirs IN
        SELECT DISTINCT ON (t.name) t.*
        FROM json_to_recordset(segseq_internal.query_as_owner(source, format('SELECT json_agg(theirs) FROM (%s) theirs', query))::json)
            t (name text, first numeric, step numeric, shards integer, column_name text, flag integer, delta numeric)
        ORDER BY t.name, t.first DESC
    LOOP
        name := theirs.name;
        above := segseq_internal.with_headroom(ceil(theirs.first) - 1, headroom);
        IF name IS NULL OR theirs.first IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('cannot import sequences from %s', source),
                DETAIL = coalesce('Sequence "' || name || '" has no value.', 'A row has no name.');
        ELSIF above >= 9223372036854775806 THEN
            RAISE sequence_generator_limit_exceeded USING
                MESSAGE = format('cannot import sequences from %s', source),
                DETAIL = format('Sequence "%s" would start at %s, which is beyond bigint.', name, above + 1);
        END IF;

        SELECT * INTO ours FROM @extschema@.increment_config WHERE table_name = name;
        created := NOT FOUND;
        IF theirs.delta > 1 AND theirs.delta <> coalesce(ours.node_total, 1) THEN
            RAISE WARNING 'sequence "%" has delta %, which importing does not keep', name, theirs.delta USING
                DETAIL = 'If another tinyid database still gives the other remainders, IDs will repeat.',
                HINT = 'Import each of them here and stop them. Or keep the stripe: set segseq.node_id, and run '
                    || segseq_internal.update_sql(name, 'node_total = ' || theirs.delta);
        END IF;
        IF created THEN
            next_value := above + 1;
            PERFORM @extschema@.seg_create(name, coalesce(theirs.shards, 0), coalesce(nullif(theirs.column_name, ''), 'id'), next_value,
                step => CASE WHEN theirs.step >= 1 THEN least(theirs.step, 2147483647) ELSE 10000 END::integer,
                flag => (coalesce(theirs.flag, 0) <> 0)::integer);
        ELSIF ours.flag = 0 THEN
            next_value := segseq_internal.move_above(ours, above);
        ELSE
            next_value := greatest(ours.start_value, above + 1);
            UPDATE @extschema@.increment_config SET start_value = next_value WHERE id = ours.id AND start_value < next_value;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION seg_import IS 'takes over the sequences in a table of Leaf, tinyid, Vitess or a MySQL increment_config';
