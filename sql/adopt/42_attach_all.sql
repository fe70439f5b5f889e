-- seg_attach_all: every column of a schema that draws from a native sequence.

CREATE TYPE segseq_internal.native_user AS (relation regclass, column_name text, form text);
COMMENT ON TYPE segseq_internal.native_user IS 'segseq internal: a column that a native sequence serves, and how';

-- "form" is identity, partition (of an identity column), default, domain, computed, or owner if the
-- column only owns the sequence. Columns that share a sequence come together, whatever their schema.
CREATE FUNCTION segseq_internal.native_users(schema oid) RETURNS TABLE (native regclass, users segseq_internal.native_user[])
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off SET enable_seqscan = on AS $$
    WITH RECURSIVE depends AS MATERIALIZED (
        SELECT * FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND classid = ANY ('{pg_class, pg_attrdef, pg_type}'::regclass[])
    ), owners AS MATERIALIZED (
        SELECT objid AS native, refobjid AS relid, attname, deptype = 'i' AS is_identity
        FROM depends JOIN pg_sequence ON classid = 'pg_class'::regclass AND objid = seqrelid
        JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    ), identities (native, relid, attname, form) AS (
        SELECT native, relid, attname, 'identity' FROM owners WHERE is_identity
        UNION ALL
        SELECT p.native, i.inhrelid, p.attname, 'partition' FROM identities p JOIN pg_inherits i ON i.inhparent = p.relid
        WHERE (SELECT relispartition FROM pg_class WHERE oid = i.inhrelid)
          AND segseq_internal.native_sequences(ARRAY[i.inhrelid::regclass], p.attname) = '{}'
          AND coalesce(segseq_internal.default_of(i.inhrelid, p.attname), 'identity') = 'identity'
    ), defaults (native, relid, attname, form) AS (
        SELECT refobjid, adrelid, attname, 'default'
        FROM depends JOIN pg_sequence ON seqrelid = refobjid JOIN pg_attrdef d ON classid = d.tableoid AND objid = d.oid
        JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
        UNION
        SELECT refobjid, attrelid, attname, 'domain'
        FROM depends JOIN pg_sequence ON seqrelid = refobjid JOIN pg_attribute ON classid = 'pg_type'::regclass AND atttypid = objid AND NOT atthasdef
        WHERE (SELECT relkind FROM pg_class WHERE oid = attrelid) <> 'v'
        UNION
        SELECT (SELECT s.oid FROM segseq_internal.names_in('''' || segseq_internal.name_as_text(segseq_internal.deparse(adbin))) n
                JOIN pg_class s ON s.relname = ANY (ARRAY[n.name::name]) AND s.relkind = 'S'
                WHERE s.relnamespace::regnamespace::text = ANY (
                    CASE WHEN n.schema IS NULL THEN ARRAY[c.relnamespace::regnamespace::text, 'public'] ELSE ARRAY[quote_ident(n.schema)] END)
                ORDER BY s.relnamespace <> c.relnamespace LIMIT 1),
               adrelid, attname, 'default'
        FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum JOIN pg_class c ON c.oid = adrelid
        WHERE strpos(adbin::text, format(':funcid %s ', 'regclass'::regproc::oid)) > 0 AND attgenerated = ''
    ), drawing AS MATERIALIZED (
        SELECT * FROM identities
        UNION ALL
        SELECT native, relid, attname, CASE WHEN segseq_internal.native_call(segseq_internal.default_of(relid, attname)) IS NULL THEN 'computed' ELSE form END
        FROM defaults WHERE native IS NOT NULL
    )
    SELECT native::regclass, array_agg((relid, attname, form)::segseq_internal.native_user ORDER BY relid, attname)
    FROM (
        SELECT * FROM drawing
        UNION ALL
        SELECT native, relid, attname, 'owner' FROM owners o
        WHERE NOT EXISTS (SELECT FROM drawing d WHERE d.native = o.native) AND segseq_internal.default_of(relid, attname) IS NULL
    ) columns
    JOIN pg_class c ON c.oid = relid AND c.relkind IN ('r', 'p', 'f', 'v') AND c.relpersistence <> 't'
    WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = native AND deptype = 'e')
    GROUP BY native HAVING bool_or(c.relnamespace = schema) ORDER BY native::regclass::text
$$;
COMMENT ON FUNCTION segseq_internal.native_users IS 'segseq internal: the native sequences that a schema draws from, each with all its columns';

-- If only some columns of a native sequence were attached, the others would get the same IDs.
CREATE FUNCTION segseq_internal.problem_of(native regclass, users segseq_internal.native_user[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce(
        (SELECT format(problem, segseq_internal.place(relation, column_name), native, segseq_internal.default_of(relation, column_name))
         FROM unnest(users), LATERAL (SELECT relkind, relowner FROM pg_class WHERE oid = relation OFFSET 0) c,
         LATERAL (SELECT CASE
             WHEN form = 'computed' THEN 'The default of %s computes on the value of %s: %s.'
             WHEN form = 'owner' THEN '%s owns sequence %s, but has no default. So a trigger or the application calls nextval.'
             WHEN relkind = 'v' THEN '%s draws from %s, and is a column of a view.'
             WHEN NOT pg_has_role(relowner, 'USAGE') THEN '%s draws from %s, and only the owner of that table can change its default.'
             WHEN segseq_internal.column_limit(relation, column_name) IS NULL THEN '%s draws from %s, but its type does not hold whole numbers.'
         END) problems (problem)
         WHERE problem IS NOT NULL LIMIT 1),
        (SELECT format('Only its owner can drop sequence %s.', native) FROM pg_class WHERE oid = native AND NOT pg_has_role(relowner, 'USAGE')),
        (SELECT format('The identity cannot be dropped, because %s depends on its sequence %s.', min(d.object), native)
         FROM segseq_internal.dependents_of(native) d
         WHERE EXISTS (SELECT FROM unnest(users) WHERE form = 'identity') AND (d.relation IN (SELECT relation FROM unnest(users))) IS NOT TRUE
         HAVING count(*) > 0));
END
$$;
COMMENT ON FUNCTION segseq_internal.problem_of IS 'segseq internal: what the catalogs show against attaching the columns of a native sequence';

-- Checks all that seg_attach would, and gives the columns a sequence above their IDs. It changes no table.
CREATE FUNCTION segseq_internal.prepare_sequence(
    schema text, wanted increment_config, native segseq_internal.native, columns segseq_internal.table_column[], other_stripes jsonb,
    headroom bigint, dry_run boolean, OUT grantees text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    all_tables  constant regclass[] := ARRAY(SELECT relation FROM unnest(columns));
    config      @extschema@.increment_config;
    is_new      boolean;
    same_name   record;
    silent      record;
    highest_row numeric;
    highest     numeric;
    fits        bigint;
BEGIN
    SELECT * INTO config FROM @extschema@.increment_config WHERE table_name = wanted.table_name;
    is_new := NOT FOUND;
    IF is_new THEN
        config := wanted;
        config.max_value := least(config.max_value, nullif(native.maximum, segseq_internal.type_limit(native.type)));
        config.max_offset := least(config.max_offset, segseq_internal.step_for_partitions(config, columns));
        config.offset_value := least(config.offset_value, config.max_offset);
    ELSIF (wanted.servers IS NOT NULL AND wanted.servers IS DISTINCT FROM config.servers) OR wanted.node_total NOT IN (1, config.node_total)
        OR config.layout IS NOT NULL OR config.routable
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence "%s" exists with other settings', config.table_name), HINT = 'Drop it, or use seg_attach.';
    END IF;
    FOR same_name IN SELECT column_name, array_agg(relation) AS relations FROM unnest(columns) GROUP BY column_name ORDER BY column_name LOOP
        config.column_name := same_name.column_name;
        PERFORM segseq_internal.require_attachable(config,
            ARRAY(SELECT (t, NULL, true, false)::segseq_internal.attach_target FROM unnest(same_name.relations) t), NULL);
        PERFORM segseq_internal.require_replaceable(config, same_name.relations, config.column_name, ARRAY[native], other_stripes);
    END LOOP;
    highest_row := (SELECT max(segseq_internal.highest(relation, column_name)) FROM segseq_internal.storing(columns));
    highest := ceil(segseq_internal.with_headroom(greatest(highest_row, native.next - 1), headroom));
    fits := segseq_internal.require_room(config, columns, highest);
    IF highest >= config.max_value THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the next ID would be at least %s, but sequence %s ends at %s', highest + 1, native.id, config.max_value);
    END IF;
    grantees := segseq_internal.drawers_to_grant(config, all_tables, ARRAY[native.id]);

    IF is_new AND (NOT dry_run OR config.servers IS NOT NULL) THEN
        -- Only the servers can tell whether they have the sequence. A dry run starts at 0, and so does not move them.
        PERFORM @extschema@.seg_create(config.table_name, column_name => (columns[1]).column_name,
            start => CASE WHEN dry_run THEN 0 ELSE greatest(highest + 1, 1)::bigint END, step => config.offset_value,
            max_value => least(config.max_value, fits), max_offset => config.max_offset, node_total => config.node_total, servers => config.servers);
        INSERT INTO segseq_internal.notes VALUES (config.table_name, 'made', '', jsonb_build_object('schema', schema));
    ELSIF NOT dry_run THEN
        UPDATE @extschema@.increment_config SET flag = 0 WHERE id = config.id AND flag <> 0;
    END IF;
    FOR silent IN SELECT * FROM segseq_internal.probe(config.table_name) WHERE config.servers IS NOT NULL AND error IS NOT NULL LOOP
        IF silent.error_code = '42704' THEN
            RAISE undefined_object USING MESSAGE = format('server "%s" has no sequence "%s"', silent.server, config.table_name),
                HINT = 'Run seg_attach_all there first, or create the sequence there with seg_create.';
        END IF;
        RAISE connection_failure USING MESSAGE = format('server "%s" did not answer for sequence "%s"', silent.server, config.table_name), DETAIL = silent.error;
    END LOOP;
    PERFORM segseq_internal.warn_of_changes(config, columns, ARRAY[native], highest_row, fits);
    IF NOT dry_run AND fits < config.max_value THEN
        PERFORM segseq_internal.lower_limit(config, fits);
    END IF;
    IF NOT dry_run AND (NOT is_new OR config.servers IS NOT NULL) THEN
        PERFORM segseq_internal.move_above(config, highest);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.prepare_sequence IS 'segseq internal: creates or moves the sequence that replaces a native one, or fails with the reason';

CREATE FUNCTION segseq_internal.replace_native(name text, native segseq_internal.native, users segseq_internal.native_user[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    ours constant text := format('@extschema@.seg_nextval(%L)', name);
    next record;
BEGIN
    PERFORM segseq_internal.remember(name, relation, column_name, native, true) FROM unnest(users);
    -- An identity takes its sequence with it, so the defaults that use it go first, and its partitions after it.
    FOR next IN
        SELECT *, CASE WHEN form = 'default' THEN segseq_internal.default_of(relation, column_name) END AS old
        FROM unnest(users) ORDER BY form = 'partition', form = 'identity'
    LOOP
        IF next.form = 'identity' THEN
            EXECUTE format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', next.relation, next.column_name);
        END IF;
        EXECUTE format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', next.relation, next.column_name,
            coalesce(replace(next.old, segseq_internal.native_call(next.old), ours), ours));
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.replace_native IS 'segseq internal: makes the columns of a native sequence draw from one of ours';

CREATE FUNCTION segseq_internal.user_schema(function_name text, schema text) RETURNS oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id constant oid := (SELECT oid FROM pg_namespace WHERE nspname = schema);
BEGIN
    PERFORM segseq_internal.require_read_committed(function_name);
    IF schema IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'schema must not be null';
    ELSIF id IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', schema),
            HINT = 'Pass the name exactly as it is stored, without quotes.';
    ELSIF starts_with(schema, 'pg_') OR schema IN ('information_schema', 'seg_queue', 'seg_gapless', 'segseq_internal') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('schema "%s" belongs to PostgreSQL or to segseq', schema);
    END IF;
    RETURN id;
END
$$;
COMMENT ON FUNCTION segseq_internal.user_schema IS 'segseq internal: the schema that a whole-schema function was given, or an error';

CREATE FUNCTION segseq_internal.require_sharing(schema text, wanted increment_config) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing constant text := (SELECT min(s) FROM unnest(wanted.servers) s WHERE s NOT IN (SELECT srvname FROM pg_foreign_server));
    shared  text;
BEGIN
    IF (wanted.node_total BETWEEN 1 AND 65536) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'node_total must be from 1 to 65536';
    ELSIF missing IS NOT NULL THEN
        RAISE undefined_object USING MESSAGE = format('server "%s" does not exist', missing);
    ELSIF wanted.node_total > 1 AND wanted.servers IS NULL AND (segseq_internal.node_id() BETWEEN 1 AND wanted.node_total) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('segseq.node_id must be from 1 to %s, or every insert would fail', wanted.node_total),
            HINT = format('ALTER DATABASE %I SET segseq.node_id = 1;', current_database());
    ELSIF wanted.node_total = 1 AND wanted.servers IS NULL THEN
        SELECT min(c.table_name) INTO shared FROM segseq_internal.notes n JOIN @extschema@.increment_config c ON c.table_name = n.name COLLATE "default"
        WHERE n.kind = 'made' AND n.facts ->> 'schema' = schema AND (c.servers IS NOT NULL OR c.node_total > 1);
        IF shared IS NOT NULL THEN
            RAISE WARNING 'the new sequences will be local, but "%" is shared with other databases', shared
                USING HINT = 'Pass the same "servers" or "node_total" as before.';
        END IF;
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_sharing IS 'segseq internal: checks the servers and node_total of seg_attach_all';

CREATE FUNCTION seg_attach_all(
    schema text, dry_run boolean DEFAULT false, servers text[] DEFAULT NULL, node_total integer DEFAULT 1, headroom bigint DEFAULT 0)
RETURNS TABLE (relation regclass, column_name text, name text, action text, problem text)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    schema_id constant oid := segseq_internal.user_schema('seg_attach_all', schema);
    wanted    @extschema@.increment_config := jsonb_populate_record(NULL::@extschema@.increment_config, jsonb_build_object(
        'table_total', 0, 'routable', false, 'start_value', 1, 'offset_value', 10000, 'max_offset', 1000000,
        'max_value', 9223372036854775806, 'servers', servers, 'node_total', node_total));
    natives   regclass[];
    needed    regclass[];
    locked    regclass[] := '{}';
    stripes   jsonb;
    next      record;
    native    segseq_internal.native;
    columns   segseq_internal.table_column[];
    replaced  segseq_internal.native[] := '{}';
    attached  segseq_internal.table_column[] := '{}';
    grantees  text[] := '{}';
    more      text[];
    detail    text;
    hint      text;
BEGIN
    IF dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'dry_run must not be null';
    END IF;
    PERFORM segseq_internal.require_privilege(privilege) FROM unnest('{SELECT, INSERT, UPDATE}'::text[]) privilege;
    PERFORM segseq_internal.with_headroom(0, headroom);
    -- Columns may change until they are locked, so they are looked up again under the locks.
    LOOP
        SELECT coalesce(array_agg(DISTINCT n.native), '{}'), coalesce(array_agg(DISTINCT n.native) || array_agg(DISTINCT u.relation), '{}')
        INTO natives, needed
        FROM (SELECT * FROM segseq_internal.native_users(schema_id) n WHERE segseq_internal.problem_of(n.native, n.users) IS NULL OFFSET 0) n,
             unnest(n.users) u;
        EXIT WHEN dry_run OR NOT EXISTS (SELECT unnest(needed) EXCEPT SELECT unnest(locked));
        PERFORM segseq_internal.lock_relations(needed);
        locked := needed;
    END LOOP;
    IF natives <> '{}' OR servers IS NOT NULL OR node_total IS DISTINCT FROM 1 THEN
        PERFORM segseq_internal.require_sharing(schema, wanted);
    END IF;
    stripes := segseq_internal.other_stripes(natives, together => false);

    RETURN QUERY
    SELECT c.relation, c.column_name, c.name, 'kept', NULL::text FROM segseq_internal.columns_in(schema_id) c ORDER BY c.relation::text, c.column_name;

    FOR next IN SELECT * FROM segseq_internal.native_users(schema_id) LOOP
        name := (SELECT format('%s.%s', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = next.native);
        columns := ARRAY(SELECT (u.relation, u.column_name)::segseq_internal.table_column FROM unnest(next.users) u);
        problem := segseq_internal.problem_of(next.native, next.users);
        -- A table that another transaction has just created is not locked, and is left for the next run.
        CONTINUE WHEN problem IS NULL AND next.native <> ALL (natives);
        IF problem IS NULL THEN
            BEGIN
                wanted.table_name := name;
                native := segseq_internal.describe_native(next.native);
                more := segseq_internal.prepare_sequence(schema, wanted, native, columns, stripes, headroom, dry_run);
                IF dry_run THEN
                    PERFORM segseq_internal.retire(native.id, true, ARRAY(SELECT c.relation FROM unnest(columns) c));
                    RAISE SQLSTATE 'SEG00';
                END IF;
            EXCEPTION
                WHEN SQLSTATE 'SEG00' THEN NULL;
                WHEN object_not_in_prerequisite_state OR insufficient_privilege OR feature_not_supported
                    OR sequence_generator_limit_exceeded OR undefined_object OR undefined_function
                THEN
                    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
                    problem := concat_ws(' ', CASE WHEN NOT starts_with(SQLERRM, 'cannot attach') THEN upper(left(SQLERRM, 1)) || substr(SQLERRM, 2) || '.' END,
                        nullif(detail, ''), nullif(hint, ''));
            END;
        END IF;
        IF problem IS NULL THEN
            replaced := array_append(replaced, native);
            attached := array_cat(attached, columns);
            grantees := ARRAY(SELECT DISTINCT unnest(grantees || more) ORDER BY 1);
            IF NOT dry_run THEN
                PERFORM segseq_internal.replace_native(name, native, next.users);
                PERFORM segseq_internal.retire(native.id);
            END IF;
        END IF;
        RETURN QUERY SELECT c.relation, c.column_name, name, CASE WHEN problem IS NULL THEN 'attached' ELSE 'skipped' END, problem FROM unnest(columns) c;
    END LOOP;

    PERFORM segseq_internal.warn_of_callers(attached, replaced);
    IF grantees <> '{}' AND dry_run THEN
        RAISE NOTICE 'would grant SELECT on increment_config to %, so that they can go on inserting', array_to_string(grantees, ', ');
    ELSIF grantees <> '{}' THEN
        PERFORM segseq_internal.let_draw(grantees);
    END IF;
END
$$;
COMMENT ON FUNCTION seg_attach_all IS 'makes every serial, identity and nextval column of a schema draw from segseq; dry_run only reports what would happen';

CREATE FUNCTION segseq_internal.columns_in(schema oid) RETURNS TABLE (relation regclass, column_name text, name text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = on SET enable_nestloop = off AS $$
    SELECT DISTINCT relation, column_name, name FROM @extschema@.seg_columns JOIN pg_class c ON c.oid = relation WHERE c.relnamespace = schema
$$;
COMMENT ON FUNCTION segseq_internal.columns_in IS 'segseq internal: the columns of a schema that draw from our sequences';
