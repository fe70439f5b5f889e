-- A family: the tables that are named after a sequence.

CREATE FUNCTION segseq_internal.namesakes(config increment_config, schemas oid[]) RETURNS TABLE (relation regclass, digits text)
LANGUAGE plpgsql STABLE ROWS 30 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    prefix constant text := config.table_name;
    -- The bounds let the catalog's index find the names. A colon sorts just after the digits.
    low    constant name := prefix || CASE WHEN config.table_total > 0 THEN '0' ELSE '' END;
    high   constant name := prefix || CASE WHEN config.table_total > 0 THEN ':' ELSE '' END;
BEGIN
    RETURN QUERY
    SELECT c.oid::regclass, substr(c.relname, length(prefix) + 1) COLLATE "default"
    FROM pg_class c
    WHERE c.relname BETWEEN low AND high AND starts_with(c.relname, prefix)
      AND substr(c.relname, length(prefix) + 1) ~ CASE WHEN config.table_total > 0 THEN '^[0-9]{1,9}$' ELSE '^$' END
      AND c.relkind IN ('r', 'p', 'f')
      AND NOT pg_is_other_temp_schema(c.relnamespace)
      AND c.relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'seg_gapless', 'seg_queue')
      -- The counter table that seg_import took over from Vitess has the name of its sequence.
      AND (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND lower(attname) IN ('id', 'next_id', 'cache')) < 3
      AND (schemas IS NULL OR c.relnamespace = ANY (schemas))
      AND (NOT c.relhastriggers OR NOT segseq_internal.holds_a_range(c.oid));
END
$$;
COMMENT ON FUNCTION segseq_internal.namesakes IS 'segseq internal: the tables called by the name of a sequence and, if it has shards, a number';

-- A shard without a table has no relation. A family that could start at 0 or at 1 has a shard too many.
CREATE FUNCTION segseq_internal.family(config increment_config, schemas oid[])
RETURNS TABLE (shard_no integer, relation regclass, table_name text)
LANGUAGE plpgsql STABLE ROWS 30 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lowest  integer;
    highest integer;
    width   integer;
    base    integer := 0;
BEGIN
    IF config.table_total = 0 THEN
        RETURN QUERY
        SELECT NULL::integer, n.relation, config.table_name::text
        FROM (SELECT) one LEFT JOIN segseq_internal.namesakes(config, schemas) n ON true;
        RETURN;
    END IF;

    SELECT min(digits::integer), max(digits::integer), max(length(digits)) FILTER (WHERE digits LIKE '0%')
    INTO lowest, highest, width
    FROM segseq_internal.namesakes(config, schemas) WHERE digits::integer <= config.table_total;
    -- Where both ends are absent, a table that is already attached shows how the family counts.
    IF lowest > 0 AND (highest = config.table_total OR EXISTS (
        SELECT FROM segseq_internal.namesakes(config, schemas) n
        CROSS JOIN LATERAL segseq_internal.calls_in(segseq_internal.default_of(n.relation, config.column_name)) c
        WHERE c.name = config.table_name AND c.shard = n.digits::integer - 1))
    THEN
        base := 1;
    END IF;

    RETURN QUERY
    SELECT number - base, n.relation,
           config.table_name || coalesce(n.digits, lpad(number::text, greatest(width, length(number::text)), '0'))
    FROM generate_series(base, greatest(config.table_total - 1 + base, highest)) number
    LEFT JOIN segseq_internal.namesakes(config, schemas) n ON n.digits::integer = number
    ORDER BY 1, 2;
END
$$;
COMMENT ON FUNCTION segseq_internal.family IS 'segseq internal: each shard of a sequence and its table';

CREATE FUNCTION segseq_internal.schemas_of(relations regclass[]) RETURNS oid[]
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(DISTINCT relnamespace) FROM pg_class WHERE oid = ANY (relations::oid[])
$$;
COMMENT ON FUNCTION segseq_internal.schemas_of IS 'segseq internal: the schemas that hold these tables';

CREATE FUNCTION segseq_internal.schema_named(schema_name text) RETURNS oid[]
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[quote_ident(schema_name)::regnamespace::oid]
$$;
COMMENT ON FUNCTION segseq_internal.schema_named IS 'segseq internal: the schema of this exact name, or an error';

CREATE FUNCTION segseq_internal.require_unambiguous(config increment_config, schemas oid[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    refusal constant text := format('the tables of sequence "%s" are ambiguous', config.table_name);
    rivals  text[];
BEGIN
    SELECT array_agg(relation::text ORDER BY relation::text) INTO rivals FROM segseq_internal.family(config, schemas)
    GROUP BY shard_no HAVING count(*) > 1 ORDER BY shard_no LIMIT 1;
    IF FOUND THEN
        RAISE ambiguous_alias USING
            MESSAGE = refusal,
            DETAIL = format('These tables fit the same place: %s.', segseq_internal.list(rivals)),
            HINT = 'Pass "schema", or attach each table with "relation".';
    END IF;
    SELECT array_agg(relation::text ORDER BY shard_no) INTO rivals FROM segseq_internal.family(config, schemas)
    WHERE shard_no IN (0, config.table_total);
    IF cardinality(rivals) > 1 THEN
        RAISE ambiguous_alias USING
            MESSAGE = refusal,
            DETAIL = format('Both %s and %s exist, but the sequence has only %s shards.', rivals[1], rivals[2], config.table_total),
            HINT = 'Correct table_total, or attach each table with "relation" and "shard".';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_unambiguous IS 'segseq internal: fails if a shard could be one of several tables';

CREATE FUNCTION segseq_internal.whole_family(config increment_config, schemas oid[]) RETURNS regclass[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    members regclass[];
    missing text[];
BEGIN
    PERFORM segseq_internal.require_unambiguous(config, schemas);
    SELECT array_agg(relation ORDER BY shard_no), array_agg(quote_ident(table_name) ORDER BY shard_no) FILTER (WHERE relation IS NULL)
    INTO members, missing FROM segseq_internal.family(config, schemas);
    IF missing IS NOT NULL THEN
        RAISE undefined_table USING
            MESSAGE = format('sequence "%s" lacks tables: %s', config.table_name, segseq_internal.list(missing)),
            HINT = CASE WHEN config.table_total = 0 THEN 'Pass a table of another name as "relation".'
                ELSE 'Create them with seg_create_shards, or attach the tables that this database has with "relation".' END;
    END IF;
    RETURN members;
END
$$;
COMMENT ON FUNCTION segseq_internal.whole_family IS 'segseq internal: the table of every shard, or an error';

-- Tables that are only named after a sequence count too, if they are beside those that draw from it.
CREATE FUNCTION segseq_internal.id_columns(only_name text DEFAULT NULL) RETURNS TABLE (name text, relation regclass, column_name text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE drawing AS (
        -- With OR, the planner would expect few rows, and join them in nested loops.
        SELECT * FROM @extschema@.seg_columns WHERE coalesce(name = only_name, true)
    ), places AS (
        SELECT name, segseq_internal.schemas_of(array_agg(relation)) AS schemas FROM drawing GROUP BY name
    ), found (name, relation, column_name) AS (
        SELECT name, relation, column_name FROM drawing WHERE source <> 'expression'
        UNION
        SELECT c.table_name, f.relation, c.column_name
        FROM @extschema@.increment_config c
        LEFT JOIN places p ON p.name = c.table_name
        CROSS JOIN LATERAL segseq_internal.family(c, p.schemas) f
        WHERE coalesce(c.table_name = only_name, true)
          AND NOT EXISTS (SELECT FROM drawing d WHERE (d.relation, d.column_name) = (f.relation, c.column_name))
        UNION
        SELECT f.name, i.inhrelid::regclass, f.column_name FROM found f JOIN pg_inherits i ON i.inhparent = f.relation
        WHERE (SELECT relispartition FROM pg_class WHERE oid = i.inhrelid) OR NOT EXISTS (
            SELECT FROM segseq_internal.calls_in(segseq_internal.default_of(i.inhrelid, f.column_name)) own WHERE own.name <> f.name)
    )
    SELECT f.* FROM found f JOIN pg_class c ON c.oid = f.relation
    WHERE c.relkind IN ('r', 'f') AND NOT pg_is_other_temp_schema(c.relnamespace)
      AND segseq_internal.column_limit(f.relation, f.column_name) IS NOT NULL
$$;
COMMENT ON FUNCTION segseq_internal.id_columns IS 'segseq internal: the columns that store the values of a sequence, or of every sequence';
