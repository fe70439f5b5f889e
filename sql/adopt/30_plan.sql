-- What seg_attach will do to each table, and its reasons to refuse.

CREATE TYPE segseq_internal.attach_target AS (
    relation    regclass,
    shard_no    integer,
    has_default boolean,
    has_trigger boolean
);
COMMENT ON TYPE segseq_internal.attach_target IS 'segseq internal: one table of an attachment, and how it will draw';

-- A partition's own default is ignored when rows come through its parent, so the whole tree is
-- attached. Parents come first. Where IDs carry their shard and a parent has none, the parent
-- gets no default, and a trigger on each partition fills in the ID after the row is routed.
CREATE FUNCTION segseq_internal.attach_plan(config increment_config, named regclass[], shard integer, auto_increment boolean, shard_from text)
RETURNS segseq_internal.attach_target[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE above (relation) AS (
        SELECT unnest(named)::oid
        UNION
        SELECT i.inhparent FROM above a
        JOIN pg_inherits i ON i.inhrelid = a.relation
        JOIN pg_class child ON child.oid = a.relation
        WHERE child.relispartition
           -- The parent of a family in the older style of partitioning, by inheritance.
           OR cardinality(named) > 1 AND segseq_internal.column_limit(i.inhparent, config.column_name) IS NOT NULL
              AND NOT EXISTS (SELECT FROM pg_inherits s WHERE s.inhparent = i.inhparent AND s.inhrelid <> ALL (named::oid[]))
    ), shards AS MATERIALIZED (
        SELECT relation::oid, shard_no
        FROM segseq_internal.family(config, segseq_internal.schemas_of(
            named || ARRAY(SELECT t.relid FROM unnest(named) n, pg_partition_tree(n) t WHERE cardinality(named) = 1)))
        WHERE shard_no < config.table_total AND (shard IS NULL OR relation <> named[1])
        UNION ALL
        SELECT named[1], shard WHERE shard IS NOT NULL
    ), tree (relation, shard_no, depth, parent_shard) AS (
        SELECT a.relation, s.shard_no, 0, NULL::integer
        FROM above a LEFT JOIN shards s USING (relation)
        WHERE NOT EXISTS (SELECT FROM pg_inherits i JOIN above p ON p.relation = i.inhparent WHERE i.inhrelid = a.relation)
        UNION
        SELECT i.inhrelid, coalesce(s.shard_no, t.shard_no), t.depth + 1, t.shard_no
        FROM tree t JOIN pg_inherits i ON i.inhparent = t.relation LEFT JOIN shards s ON s.relation = i.inhrelid
    ), nodes AS (
        SELECT DISTINCT ON (t.relation) t.*, c.relispartition,
               shard_from IS NOT NULL OR t.shard_no IS NOT NULL OR NOT carried AS can_draw,
               shard_from IS NOT NULL OR t.parent_shard IS NOT NULL OR NOT carried AS parent_can_draw
        FROM tree t JOIN pg_class c ON c.oid = t.relation CROSS JOIN segseq_internal.carries_shard(config) carried
        ORDER BY t.relation, t.depth DESC, t.shard_no
    )
    SELECT array_agg(ROW(
        relation, shard_no, can_draw AND shard_from IS NULL,
        -- A partition inherits the trigger of its parent.
        can_draw AND CASE WHEN relispartition THEN NOT parent_can_draw ELSE auto_increment OR shard_from IS NOT NULL END
    )::segseq_internal.attach_target ORDER BY depth, relation)
    FROM nodes
$$;
COMMENT ON FUNCTION segseq_internal.attach_plan IS 'segseq internal: the tables that an attachment touches';

CREATE FUNCTION segseq_internal.relations_of(plan segseq_internal.attach_target[]) RETURNS regclass[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$ SELECT ARRAY(SELECT relation FROM unnest(plan)) $$;
COMMENT ON FUNCTION segseq_internal.relations_of IS 'segseq internal: the tables of a plan';

CREATE FUNCTION segseq_internal.refuse_attaching(config increment_config, tables text[], code text, reason text, hint text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = code, DETAIL = reason, HINT = hint,
        MESSAGE = format('cannot attach sequence "%s" to %s', config.table_name,
            segseq_internal.list(ARRAY(SELECT t FROM unnest(tables) t ORDER BY length(t), t COLLATE "C")));
END
$$;
COMMENT ON FUNCTION segseq_internal.refuse_attaching IS 'segseq internal: refuses to attach these tables, if there are any';

CREATE FUNCTION segseq_internal.require_arguments(config increment_config, relation regclass, shard bigint, schema text, shard_from text)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    problem constant text := CASE
        WHEN shard IS NOT NULL AND relation IS NULL THEN '"shard" needs "relation".'
        WHEN schema IS NOT NULL AND relation IS NOT NULL THEN 'Pass "relation" or "schema", not both.'
        WHEN shard IS NOT NULL AND shard_from IS NOT NULL THEN 'Pass "shard" or "shard_from", not both.'
        WHEN shard NOT BETWEEN 0 AND greatest(config.table_total - 1, 0)
            THEN format('Shard %s is out of range: the sequence has %s shards.', shard, config.table_total)
        WHEN shard_from = config.column_name THEN '"shard_from" names the ID column itself.'
        WHEN shard_from IS NOT NULL AND NOT segseq_internal.carries_shard(config)
            THEN '"shard_from" needs a sequence whose IDs carry their shard, such as a routable one.'
    END;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('cannot attach sequence "%s"', config.table_name), DETAIL = problem;
    END IF;
    IF relation IS NOT NULL AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p', 'f')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_arguments IS 'segseq internal: fails if the arguments of seg_attach do not fit together';

CREATE FUNCTION segseq_internal.require_column(config increment_config, relations regclass[], column_name text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'undefined_column',
        format('There is no column "%s".', column_name), format('Name a column that every table has in "%s".', CASE column_name WHEN config.column_name THEN 'column_name' ELSE 'shard_from' END))
    FROM unnest(relations) relation
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = column_name AND attnum > 0);

    PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'datatype_mismatch',
        format('Column "%s" has type %s.', column_name, string_agg(DISTINCT format_type(atttypid, atttypmod), ', ')),
        'It must be smallint, integer, bigint, or numeric without a fraction.')
    FROM unnest(relations) relation JOIN pg_attribute ON attrelid = relation AND attname = column_name
    WHERE segseq_internal.column_limit(relation, column_name) IS NULL;

    PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'object_not_in_prerequisite_state',
        format('Column "%s" is a generated column.', column_name), 'Name an ordinary column.')
    FROM unnest(relations) relation JOIN pg_attribute ON attrelid = relation AND attname = column_name
    WHERE attgenerated <> '';
END
$$;
COMMENT ON FUNCTION segseq_internal.require_column IS 'segseq internal: fails unless each table has this column of whole numbers';

CREATE FUNCTION segseq_internal.require_attachable(config increment_config, plan segseq_internal.attach_target[], shard_from text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations   constant regclass[] := ARRAY(SELECT relation FROM unnest(plan));
    distributed oid[];
BEGIN
    PERFORM segseq_internal.refuse_attaching(config, array_agg(oid::regclass::text), 'insufficient_privilege',
        'Only the owner of a table can change its default.', 'Attach it as its owner.')
    FROM pg_class WHERE oid = ANY (relations::oid[]) AND NOT pg_has_role(relowner, 'USAGE');

    PERFORM segseq_internal.require_column(config, relations, config.column_name);
    PERFORM segseq_internal.require_column(config, relations, shard_from);

    PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'datatype_mismatch',
        format('Column "%s" is too narrow for the IDs of layout "%s".', config.column_name, config.layout),
        'Change its type to bigint first.')
    FROM unnest(relations) relation
    WHERE config.layout IS NOT NULL
      AND segseq_internal.column_limit(relation, config.column_name) < segseq_internal.last_value(config)
    HAVING count(*) > 0;

    PERFORM segseq_internal.refuse_attaching(config, array_agg(t.relation::text), 'feature_not_supported',
        format('The table is partitioned by %s. A row is routed before the default or the trigger of a partition could give it an ID for that partition.',
            min(pg_get_partkeydef(t.relation))),
        format('Draw in the insert, naming the shard: INSERT INTO %s (%I, ...) VALUES (%s, ...).',
            min(t.relation::text), config.column_name,
            segseq_internal.call_sql('seg_nextval', quote_literal(config.table_name), CASE WHEN config.table_total > 0 THEN 'shard' END)))
    FROM unnest(plan) t
    WHERE segseq_internal.is_partition_key(t.relation, config.column_name)
      AND (NOT t.has_default OR segseq_internal.is_modulo_key(t.relation, config.column_name))
    HAVING count(*) > 0;

    PERFORM segseq_internal.refuse_attaching(config, array_agg(t.relation::text), 'invalid_parameter_value',
        'The IDs of the sequence carry their shard, and the name of the table does not tell it.',
        'Pass "shard" or "shard_from".')
    FROM unnest(plan) t JOIN pg_class c ON c.oid = t.relation
    WHERE NOT t.has_default AND shard_from IS NULL AND c.relkind <> 'p';

    IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
        EXECUTE 'SELECT array_agg(logicalrelid::oid) FROM pg_dist_partition' INTO distributed;
        PERFORM segseq_internal.refuse_attaching(config, array_agg(relation::text), 'feature_not_supported',
            '"auto_increment" and "shard_from" need a trigger, and Citus tables take none.', 'Attach it without them.')
        FROM unnest(plan) WHERE has_trigger AND relation = ANY (distributed);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_attachable IS 'segseq internal: fails if a table cannot be attached';

-- A table is read with the rights of its owner. So where the owners differ, no one query can read them all.
CREATE FUNCTION segseq_internal.require_no_collisions(config increment_config, relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    columns   constant segseq_internal.table_column[] := ARRAY(
        SELECT (oid, config.column_name)::segseq_internal.table_column FROM pg_class WHERE oid = ANY (relations::oid[]) AND relkind <> 'p'
        UNION
        SELECT (relation, column_name)::segseq_internal.table_column FROM segseq_internal.id_columns(config.table_name)
        WHERE relation IN (SELECT relation FROM segseq_internal.drawing_columns(config.table_name)));
    one_owner constant boolean := (SELECT count(DISTINCT relowner) = 1 FROM unnest(columns) JOIN pg_class ON oid = relation);
    query     text;
    collision jsonb;
BEGIN
    -- In groups, because the parser recurses once for each UNION.
    SELECT string_agg(format('(%s OFFSET 0)', selects), ' UNION ALL ') INTO query
    FROM (
        SELECT string_agg(CASE WHEN one_owner THEN format('SELECT %I, %s::oid FROM ONLY %s', column_name, relation::oid, relation)
            ELSE format('SELECT unnest(segseq_internal.query_as_owner(%1$s, %2$L)::numeric[]), %1$s::oid', relation::oid,
                format('SELECT array_agg(%I) FROM ONLY %s', column_name, relation)) END, ' UNION ALL ') AS selects
        FROM unnest(columns) GROUP BY relation::oid::bigint / 1000
    ) groups;
    IF query IS NULL THEN
        RETURN;
    END IF;
    query := format($sql$
        WITH ids (id, source) AS NOT MATERIALIZED (%s)
        SELECT jsonb_build_object('id', id, 'total', total, 'tables', ARRAY(SELECT DISTINCT source::regclass::text FROM ids WHERE id = lowest.id))
        FROM (
            SELECT id, count(*) OVER () AS total FROM ids WHERE id IS NOT NULL GROUP BY id HAVING min(source) <> max(source) ORDER BY id LIMIT 1
        ) lowest$sql$, query);
    IF one_owner THEN
        collision := segseq_internal.query_as_owner((columns[1]).relation, query);
    ELSE
        EXECUTE query INTO collision;
    END IF;
    IF collision IS NOT NULL THEN
        PERFORM segseq_internal.refuse_attaching(config, ARRAY(SELECT jsonb_array_elements_text(collision -> 'tables')), 'unique_violation',
            format('Each of these tables has ID %s. IDs that are in more than one table: %s.', collision -> 'id', collision -> 'total'),
            'Renumber those rows, or attach without "check_collisions": new IDs are unique either way.');
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_no_collisions IS 'segseq internal: fails if two tables of a sequence hold the same ID';
