-- The source table, which a family is named after, and the IDs that are older than a sequence.

CREATE FUNCTION segseq_internal.source_name(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$ SELECT rtrim(name, '_-. ') $$;
COMMENT ON FUNCTION segseq_internal.source_name IS 'segseq internal: the name of a sequence without the separator at its end';

-- The source of "messages_" is "messages": beside the tables that draw, or else the only one of that name.
-- A parent of the family is no source, because it is attached together with the family.
CREATE FUNCTION segseq_internal.sources(config increment_config, schemas oid[]) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    stem       @extschema@.increment_config := config;
    candidates regclass[];
BEGIN
    IF config.table_total = 0 THEN
        RETURN;
    END IF;
    stem.table_name := segseq_internal.source_name(config.table_name);
    stem.table_total := 0;
    candidates := ARRAY(SELECT relation FROM segseq_internal.namesakes(stem, NULL));
    IF candidates = '{}' THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT c FROM unnest(candidates) c
    WHERE (cardinality(candidates) = 1 OR schemas IS NULL OR segseq_internal.schemas_of(ARRAY[c]) <@ schemas)
      AND segseq_internal.column_limit(c, config.column_name) IS NOT NULL
      AND NOT EXISTS (
          SELECT FROM segseq_internal.namesakes(config, NULL) n JOIN pg_inherits i ON i.inhrelid = n.relation WHERE i.inhparent = c);
END
$$;
COMMENT ON FUNCTION segseq_internal.sources IS 'segseq internal: the table that the family of a sequence is named after';

-- The findings for a source table that does not draw from the sequence.
CREATE FUNCTION segseq_internal.source_findings(config increment_config, source regclass, next_value bigint, shard_from text)
RETURNS TABLE (severity text, code text, problem text, fix text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
DECLARE
    natives constant regclass[] := CASE WHEN segseq_internal.default_of(source, config.column_name) IS NOT NULL
        THEN segseq_internal.native_sequences(ARRAY[source], config.column_name) END;
    attach  constant text := CASE WHEN natives <> '{}' AND (shard_from IS NULL AND NOT segseq_internal.carries_shard(config)
                                                            OR segseq_internal.column_limit(source, shard_from) IS NOT NULL)
        THEN format('SELECT * FROM %s;', segseq_internal.call_sql('seg_attach',
            quote_literal(config.table_name), quote_literal(source), 'shard_from => ' || quote_literal(shard_from))) END;
    highest numeric;
    used    record;
BEGIN
    SELECT min(n.native::text) AS native, max(p.last_used) AS last_used INTO used
    FROM unnest(natives) n (native), segseq_internal.native_position(n.native) p WHERE p.last_used >= 1;
    BEGIN
        IF EXISTS (SELECT FROM segseq_internal.descendants(source) d WHERE segseq_internal.is_slow_to_scan(d, config.column_name)) THEN
            RAISE 'it is large, and no index starts with that column';
        END IF;
        SELECT max(segseq_internal.highest_drawable(config, d, config.column_name, next_value))
        INTO highest FROM segseq_internal.descendants(source) d JOIN pg_class c ON c.oid = d AND c.relkind <> 'p';
    EXCEPTION WHEN OTHERS THEN
        RETURN QUERY SELECT 'notice', 'ids_not_checked',
            format('The IDs in %s.%I were not checked: %s.', source, config.column_name, SQLERRM), NULL::text;
    END;
    IF highest IS NOT NULL THEN
        RETURN QUERY SELECT 'error', 'source_ahead',
            format('The source table %s holds IDs up to %s, which the sequence has still to hand out.', source, highest),
            coalesce(attach, format('SELECT %s;',
                segseq_internal.call_sql('seg_setval', quote_literal(config.table_name), ceil(greatest(highest, used.last_used))::text)));
    END IF;
    IF used.native IS NOT NULL THEN
        RETURN QUERY SELECT 'warning', 'source_ahead',
            format('The source table %s still draws from %s, so its new rows can get the same IDs as the rows of the shards.', source, used.native),
            coalesce(attach, segseq_internal.comment_sql(format(
                'Attach %s with "shard_from", or stop inserting into it and drop the default of its column "%s".', source, config.column_name)));
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.source_findings IS 'segseq internal: how a source table that is not attached can repeat the IDs of its family';

CREATE FUNCTION segseq_internal.is_slow_to_scan(relation regclass, column_name text) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- Some 80 MB. Monitoring calls seg_check often, so it reads no more without an index.
    SELECT relpages > 10000 AND NOT EXISTS (
        SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
        WHERE i.indrelid = relation AND a.attname = column_name AND i.indisvalid AND i.indpred IS NULL)
    FROM pg_class WHERE oid = relation
$$;
COMMENT ON FUNCTION segseq_internal.is_slow_to_scan IS 'segseq internal: whether the highest value of a column takes long to find';

-- seg_shard_of takes every ID from first_value on for one that was drawn. These are known not to be.
CREATE FUNCTION segseq_internal.warn_of_false_shards(config increment_config, relations regclass[], natives regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest numeric;
BEGIN
    IF config.first_value IS NULL OR NOT segseq_internal.carries_shard(config) THEN
        RETURN;
    END IF;
    highest := greatest(
        (SELECT max(segseq_internal.native_highest(native)) FROM unnest(natives) native),
        -- Where several databases draw, a higher ID may be one of theirs.
        (SELECT max(segseq_internal.highest(c.oid, config.column_name, s.next_value))
         FROM pg_class c, @extschema@.seg_sequences s
         WHERE c.oid = ANY (relations::oid[]) AND c.relkind = 'r' AND s.name = config.table_name
           AND config.servers IS NULL AND config.node_total = 1));
    IF highest >= config.first_value THEN
        RAISE WARNING USING
            MESSAGE = format('seg_shard_of will give a wrong shard for old IDs from %s to %s', config.first_value, highest),
            DETAIL = format('Sequence "%s" has been drawn from already, so it takes every ID from %s on for one of its own.',
                config.table_name, config.first_value),
            HINT = 'To get NULL for all IDs so far, run this here, then in each other database that draws: '
                || segseq_internal.update_sql(config.table_name, 'first_value = ' || ceil(highest) + 1);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_false_shards IS 'segseq internal: warns of adopted IDs that seg_shard_of cannot tell from drawn ones';

-- seg_attach calls this before it moves the sequence above "highest".
CREATE FUNCTION segseq_internal.warn_of_old_ids(config increment_config, plan segseq_internal.attach_target[], natives regclass[], highest numeric)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    relations constant regclass[] := segseq_internal.relations_of(plan);
    finding   record;
BEGIN
    PERFORM segseq_internal.require_wide_references(config, 'attach');
    PERFORM segseq_internal.warn_of_false_shards(config, relations, natives);
    IF NOT EXISTS (SELECT FROM unnest(plan) WHERE shard_no IS NOT NULL) THEN
        RETURN;
    END IF;
    FOR finding IN
        SELECT f.* FROM segseq_internal.sources(config, segseq_internal.schemas_of(relations)) source_table
        CROSS JOIN LATERAL segseq_internal.source_findings(config, source_table,
            (SELECT least(greatest(next_value, highest + 1), 9223372036854775807)::bigint FROM @extschema@.seg_sequences WHERE name = config.table_name),
            (SELECT min(shard_from) FROM segseq_internal.triggers WHERE relation = relations[1] AND name = config.table_name)) f
        WHERE NOT EXISTS (SELECT FROM @extschema@.seg_columns c WHERE c.relation = source_table AND c.name = config.table_name)
    LOOP
        RAISE WARNING USING
            MESSAGE = format('sequence "%s" may repeat the IDs of its source table', config.table_name),
            DETAIL = finding.problem, HINT = coalesce(ltrim(finding.fix, '- '), 'Run seg_check() as a role that may read that table.');
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_old_ids IS 'segseq internal: warns of IDs that are older than the sequence, and that attaching does not deal with';
