-- seg_create_shards: the tables of a family, made like a template.

-- The template's rows are usually about to move into the shards, and keep their IDs.
CREATE FUNCTION segseq_internal.start_above(config increment_config, template regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tree    constant regclass[] := ARRAY(SELECT segseq_internal.descendants(template));
    natives constant regclass[] := segseq_internal.native_sequences(tree, config.column_name);
    highest numeric;
BEGIN
    highest := greatest(
        (SELECT max(segseq_internal.highest(oid, config.column_name)) FROM pg_class WHERE oid = ANY (tree::oid[]) AND relkind IN ('r', 'f', 'm')),
        (SELECT max(segseq_internal.native_highest(native)) FROM unnest(natives) native),
        segseq_internal.highest_granted(config, tree));
    IF highest > 0 THEN
        PERFORM segseq_internal.warn_of_false_shards(config, tree, natives);
        PERFORM segseq_internal.move_above(config, highest);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.start_above IS 'segseq internal: moves a sequence above the IDs of a table, and above the sequences that it draws from';

-- LIKE copies neither policies nor the switch that enforces them.
CREATE FUNCTION segseq_internal.warn_of_policies(template regclass, created regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    policies constant text[] := (SELECT array_agg(quote_ident(polname) ORDER BY polname) FROM pg_policy WHERE polrelid = template);
BEGIN
    IF created <> '{}' AND (policies IS NOT NULL OR (SELECT relrowsecurity FROM pg_class WHERE oid = template)) THEN
        RAISE WARNING USING
            MESSAGE = format('the new tables lack the row security of table %s', template),
            DETAIL = coalesce('These policies were not copied: ' || segseq_internal.list(policies) || '.', 'Row security is off on them.'),
            HINT = 'Enable row security and create the policies on each new table before you grant rights on it.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_policies IS 'segseq internal: warns that new tables lack the row security of their template';

CREATE FUNCTION seg_create_shards(name text, template regclass, schema text DEFAULT NULL)
RETURNS TABLE (shard_table regclass, shard_no integer)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config  constant @extschema@.increment_config := segseq_internal.config_of(name);
    members regclass[];
    schemas oid[];
    model   record;
    missing record;
    created regclass[] := '{}';
BEGIN
    IF template IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'template must not be null';
    END IF;
    PERFORM segseq_internal.require_column(config, ARRAY[template], config.column_name);
    schemas := segseq_internal.schema_named(schema);
    members := ARRAY(SELECT relation FROM segseq_internal.family(config, schemas) WHERE relation IS NOT NULL);
    IF schemas IS NULL THEN
        schemas := segseq_internal.schemas_of(CASE WHEN members = '{}' OR template = ANY (members) THEN ARRAY[template] ELSE members END);
    END IF;
    IF cardinality(schemas) > 1 OR schemas[1] = pg_my_temp_schema() THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot tell in which schema the tables of sequence "%s" belong', name), HINT = 'Pass "schema".';
    END IF;
    PERFORM segseq_internal.require_unambiguous(config, schemas);

    FOR missing IN SELECT f.table_name FROM segseq_internal.family(config, schemas) f WHERE f.relation IS NULL LOOP
        IF missing.table_name::name::text <> missing.table_name THEN
            RAISE name_too_long USING MESSAGE = format('table name "%s" is too long', missing.table_name);
        END IF;
        EXECUTE format('CREATE TABLE %s.%I (LIKE %s INCLUDING ALL)', schemas[1]::regnamespace, missing.table_name, template);
        created := created || format('%s.%I', schemas[1]::regnamespace, missing.table_name)::regclass;
        -- The sequence of a serial column stays with the template.
        IF segseq_internal.default_of(template, config.column_name) <> 'identity' THEN
            EXECUTE format('ALTER TABLE %s ALTER COLUMN %I DROP DEFAULT', created[cardinality(created)], config.column_name);
        END IF;
    END LOOP;

    PERFORM segseq_internal.start_above(config, template);
    PERFORM segseq_internal.warn_of_policies(template, created);

    SELECT t.auto_increment, t.shard_from INTO model FROM segseq_internal.triggers t
    WHERE t.relation = ANY (template || members) AND t.name = config.table_name AND t.column_name = config.column_name
    ORDER BY t.relation = template DESC LIMIT 1;
    RETURN QUERY
    SELECT a.shard_table, a.shard_no
    FROM @extschema@.seg_attach(name, schema => (SELECT nspname FROM pg_namespace WHERE oid = schemas[1]),
        auto_increment => model.auto_increment, shard_from => model.shard_from) a
    WHERE a.shard_table = ANY (created);
END
$$;
COMMENT ON FUNCTION seg_create_shards IS 'creates the missing tables of a family like a template, and attaches the family';
