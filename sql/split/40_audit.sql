-- seg_audit: IDs that two tables hold, and rows that are in the wrong table.

CREATE TYPE segseq_internal.audited AS (relation regclass, column_name text);
COMMENT ON TYPE segseq_internal.audited IS 'segseq internal: a column that seg_audit reads';

CREATE FUNCTION segseq_internal.audited_columns(config increment_config, relations regclass[]) RETURNS segseq_internal.audited[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    own   constant segseq_internal.audited[] := ARRAY(
        SELECT (relation, column_name)::segseq_internal.audited FROM segseq_internal.id_columns(config.table_name));
    drawn constant regclass[] := ARRAY(SELECT relation FROM unnest(own));
    given regclass;
BEGIN
    FOREACH given IN ARRAY relations LOOP
        IF given IS NULL THEN
            RAISE null_value_not_allowed USING MESSAGE = 'relations must not contain null';
        ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = given AND relkind IN ('r', 'p', 'f')) THEN
            RAISE wrong_object_type USING MESSAGE = format('%s is not a table', given);
        ELSIF given <> ALL (drawn) AND segseq_internal.column_limit(given, config.column_name) IS NULL THEN
            RAISE undefined_column USING
                MESSAGE = format('table %s has no column "%s" of whole numbers', given, config.column_name),
                DETAIL = format('That column holds the IDs of sequence "%s".', config.table_name),
                HINT = 'A foreign table can give a remote column this name, with the option "column_name".';
        END IF;
    END LOOP;
    RETURN ARRAY(
        SELECT (relation, column_name)::segseq_internal.audited FROM (
            SELECT * FROM unnest(own)
            UNION
            SELECT d, config.column_name
            FROM unnest(relations || ARRAY(SELECT segseq_internal.sources(config, segseq_internal.schemas_of(drawn)))) r
            CROSS JOIN LATERAL segseq_internal.descendants(r) d
            JOIN pg_class c ON c.oid = d AND c.relkind <> 'p' AND NOT pg_is_other_temp_schema(c.relnamespace)
            WHERE d <> ALL (drawn)
        ) columns ORDER BY relation::text COLLATE "C", column_name);
END
$$;
COMMENT ON FUNCTION segseq_internal.audited_columns IS 'segseq internal: the ID columns of a sequence, of its source table and of these tables';

-- A table takes the shards of its hold, or else the one shard that it draws for.
CREATE FUNCTION segseq_internal.misplaced_rows(config increment_config)
RETURNS TABLE (relation regclass, count bigint, examples numeric[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    held   record;
    answer jsonb;
BEGIN
    FOR held IN
        SELECT c.relation, c.column_name, concat_ws(' OR ',
            CASE WHEN c.shard_from IS NOT NULL THEN format(
                '%1$I IS NULL OR CASE WHEN %1$I >= 0 THEN %1$I %% %2$s ELSE (%1$I %% %2$s + %2$s) %% %2$s END NOT BETWEEN %3$s AND %4$s',
                c.shard_from, greatest(config.table_total, 1), s.low, s.high) END,
            -- Until this database has drawn, it cannot tell which IDs carry a shard.
            CASE WHEN config.first_value IS NOT NULL THEN format(
                'CASE WHEN %1$I BETWEEN %2$s AND 9223372036854775807 THEN NOT %3$L::int4range @> %4$s::integer END',
                c.column_name, config.first_value, r.takes,
                segseq_internal.call_sql('seg_shard_of', quote_literal(config.table_name), quote_ident(c.column_name) || '::bigint')) END
        ) AS condition
        FROM @extschema@.seg_columns c
        JOIN pg_class t ON t.oid = c.relation AND t.relkind <> 'p' AND NOT pg_is_other_temp_schema(t.relnamespace)
        CROSS JOIN LATERAL (
            SELECT coalesce(c.holds, CASE WHEN c.shard BETWEEN 0 AND config.table_total - 1 AND c.source <> 'expression'
                THEN int4range(c.shard::integer, c.shard::integer + 1) END)) r (takes)
        CROSS JOIN LATERAL (SELECT coalesce(lower(r.takes), 0), coalesce(upper(r.takes), 0) - 1) s (low, high)
        WHERE c.name = config.table_name AND r.takes IS NOT NULL AND segseq_internal.carries_shard(config)
        ORDER BY c.relation::text COLLATE "C"
    LOOP
        CONTINUE WHEN held.condition = '';
        answer := segseq_internal.query_as_owner(held.relation, format($sql$
            WITH misplaced (id) AS MATERIALIZED (SELECT %I FROM ONLY %s WHERE %s)
            SELECT jsonb_build_array((SELECT count(*) FROM misplaced), ARRAY(SELECT id FROM misplaced ORDER BY id LIMIT 10)::text)
            $sql$, held.column_name, held.relation, held.condition));
        RETURN QUERY SELECT held.relation, (answer -> 0)::bigint, (answer ->> 1)::numeric[] WHERE answer -> 0 <> '0';
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.misplaced_rows IS 'segseq internal: for each table, the rows of shards that it does not take';

-- One query has the rights of one role. This brings in the IDs of a table that another role must read.
CREATE FUNCTION segseq_internal.ids_as_owner(relation regclass, column_name text) RETURNS SETOF numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    batch numeric[];
BEGIN
    PERFORM segseq_internal.query_as_owner(relation, format($sql$
        DECLARE segseq_audit NO SCROLL CURSOR FOR
        SELECT array_agg(id)::text FROM (SELECT %I, row_number() OVER () / 1000 FROM ONLY %s) ids (id, batch) GROUP BY batch
        $sql$, column_name, relation));
    LOOP
        batch := segseq_internal.query_as_owner(relation, 'FETCH segseq_audit');
        EXIT WHEN batch IS NULL;
        RETURN QUERY SELECT unnest(batch);
    END LOOP;
    EXECUTE 'CLOSE segseq_audit';
END
$$;
COMMENT ON FUNCTION segseq_internal.ids_as_owner IS 'segseq internal: every ID of a table, read with the rights of its owner';

-- Nearly every ID is a group of its own, which the planner cannot know. Hashing them is four times slower than sorting.
CREATE FUNCTION segseq_internal.duplicate_ids(columns segseq_internal.audited[])
RETURNS TABLE (relation regclass, other_relation regclass, count bigint, examples numeric[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET row_security = off SET enable_hashagg = off AS $$
DECLARE
    tables     constant regclass[] := ARRAY(SELECT c.relation FROM unnest(columns) c);
    -- A reader passes its own forced row security only by naming a table of its own.
    named      constant regclass := (
        SELECT t.oid FROM pg_class t JOIN pg_roles r ON r.oid = t.relowner WHERE t.oid = ANY (tables::oid[]) ORDER BY r.rolsuper LIMIT 1);
    one_reader boolean;
    all_ids    text;
    repeats_sql text;
    pairs_sql  text;
    repeats    bigint;
    pairs      jsonb;
BEGIN
    IF cardinality(tables) < 2 THEN
        RETURN;
    END IF;
    -- This checks the caller's rights, and locks each table against a change of its owner.
    PERFORM segseq_internal.query_as_owner(t, 'SELECT 1') FROM unnest(tables) t;
    -- The caller reads a superuser's table. Any other is read by its owner.
    WITH readers AS (
        SELECT c.relation, c.column_name, array_position(tables, c.relation) AS place,
               CASE WHEN r.rolsuper THEN current_user ELSE r.rolname END AS reader
        FROM unnest(columns) c JOIN pg_class t ON t.oid = c.relation JOIN pg_roles r ON r.oid = t.relowner
    ), verdict (is_one) AS (
        SELECT min(reader) = max(reader) FROM readers
    ), groups AS (
        -- In groups, because the parser recurses once for each UNION.
        SELECT is_one, string_agg(CASE WHEN is_one OR reader = current_user
            THEN format('SELECT %I, %s FROM ONLY %s', r.column_name, place, r.relation)
            ELSE format('SELECT id, %s FROM segseq_internal.ids_as_owner(%L, %L) id', place, r.relation, r.column_name) END, ' UNION ALL ' ORDER BY place) AS selects
        FROM readers r, verdict GROUP BY is_one, place / 200
    )
    SELECT bool_and(is_one), '(' || string_agg('(' || selects || ' OFFSET 0)', ' UNION ALL ') || ') ids (id, place)' INTO one_reader, all_ids FROM groups;

    -- The usual answer is that no ID repeats, and this is the quickest way to it.
    repeats_sql := 'SELECT count(id) - count(DISTINCT id) FROM ' || all_ids;
    pairs_sql := format($sql$
        SELECT jsonb_agg(pairs) FROM (
            SELECT one, other, count(*) AS total, array_agg(id ORDER BY id) FILTER (WHERE rank <= 10) AS lowest
            FROM (
                SELECT one, other, id, row_number() OVER (PARTITION BY one, other ORDER BY id) AS rank
                FROM (SELECT id, array_agg(place) AS places FROM %s WHERE id IS NOT NULL GROUP BY id HAVING min(place) < max(place)) repeated,
                     LATERAL (SELECT DISTINCT unnest(places)) a (one), LATERAL (SELECT DISTINCT unnest(places)) b (other)
                WHERE one < other
            ) ranked GROUP BY one, other
        ) pairs$sql$, all_ids);
    IF one_reader THEN
        repeats := segseq_internal.query_as_owner(named, repeats_sql);
        pairs := CASE WHEN repeats > 0 THEN segseq_internal.query_as_owner(named, pairs_sql) END;
    ELSE
        EXECUTE pairs_sql INTO pairs;
    END IF;
    RETURN QUERY
    SELECT tables[p.one], tables[p.other], p.total, p.lowest
    FROM jsonb_to_recordset(pairs) p (one integer, other integer, total bigint, lowest numeric[]) ORDER BY p.one, p.other;
END
$$;
COMMENT ON FUNCTION segseq_internal.duplicate_ids IS 'segseq internal: for each pair of tables, the IDs that both hold';

CREATE FUNCTION seg_audit(name text, relations regclass[] DEFAULT '{}')
RETURNS TABLE (code text, relation regclass, other_relation regclass, count bigint, examples bigint[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config  constant @extschema@.increment_config := segseq_internal.config_of(name, may_be_void => true);
    columns constant segseq_internal.audited[] := segseq_internal.audited_columns(config, coalesce(relations, '{}'));
BEGIN
    IF columns = '{}' THEN
        RAISE WARNING 'sequence "%" has no tables here, so nothing was audited', name USING HINT = 'Name its tables in "relations".';
    END IF;
    RETURN QUERY
    SELECT f.code, f.relation, f.other_relation, f.count,
           ARRAY(SELECT id::bigint FROM unnest(f.examples) id WHERE id BETWEEN -9223372036854775808 AND 9223372036854775807)
    FROM (
        SELECT 'duplicate' AS code, d.* FROM segseq_internal.duplicate_ids(columns) d
        UNION ALL
        SELECT 'misplaced', m.relation, NULL, m.count, m.examples FROM segseq_internal.misplaced_rows(config) m
    ) f;
END
$$;
COMMENT ON FUNCTION seg_audit IS 'reads every ID of a sequence''s tables, and finds those that two tables hold and the rows that are in the wrong table';
