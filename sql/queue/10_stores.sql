-- What gapless counters and queues share. Each is a table that bears its name and belongs to its
-- creator, not to the extension. Its settings are the argument of its trigger "segseq", as JSON.
-- So a schema-only dump rebuilds it, and no row exists before its first use for a restore or a
-- subscription to collide with.

COMMENT ON SCHEMA seg_gapless IS 'segseq: one table for each gapless counter';
COMMENT ON SCHEMA seg_queue IS 'segseq: one table for each queue';

CREATE VIEW segseq_internal.stores AS
SELECT CASE n.nspname WHEN 'seg_queue' THEN 'queue' ELSE 'counter' END AS kind,
       c.relname AS name,
       c.oid::regclass AS relation,
       pg_get_userbyid(c.relowner) AS owner,
       convert_from(rtrim(t.tgargs, decode('00', 'hex')), 'SQL_ASCII') AS settings
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_trigger t ON t.tgrelid = c.oid AND t.tgname = 'segseq'
WHERE n.nspname IN ('seg_gapless', 'seg_queue') AND c.relkind = 'r' AND NOT starts_with(c.relname, 'segseq_');

GRANT SELECT ON segseq_internal.stores TO PUBLIC;

COMMENT ON VIEW segseq_internal.stores IS 'segseq: the tables that are counters or queues, with their settings';

CREATE FUNCTION segseq_internal.store_require(argument text, value anyelement, valid boolean DEFAULT true, rule text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', argument);
    ELSIF NOT valid THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s must be %s', argument, rule);
    END IF;
END $$;

COMMENT ON FUNCTION segseq_internal.store_require IS 'segseq: refuses an argument that is null or breaks a rule';

CREATE FUNCTION segseq_internal.store_settings(schema text, name text)
RETURNS text LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'segseq_store_settings';

COMMENT ON FUNCTION segseq_internal.store_settings IS
    'segseq: the settings that a counter or a queue has now, even if the transaction''s snapshot is older; NULL if there is none';

CREATE FUNCTION segseq_internal.store_of(kind text, name text, missing_ok boolean DEFAULT false, OUT relation regclass, OUT settings jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema text := CASE kind WHEN 'queue' THEN 'seg_queue' ELSE 'seg_gapless' END;
BEGIN
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s name must not be null', kind);
    END IF;
    settings := segseq_internal.store_settings(schema, left(name, 100));
    IF settings IS NOT NULL THEN
        relation := to_regclass(format('%I.%I', schema, name));
    END IF;
    IF relation IS NULL AND missing_ok IS NOT TRUE THEN
        RAISE undefined_object USING
            MESSAGE = format('%s "%s" does not exist', kind, left(name, 100)),
            HINT = format('The view %s lists them.', CASE kind WHEN 'queue' THEN 'seg_queues' ELSE 'seg_gapless_counters' END);
    END IF;
END $$;

COMMENT ON FUNCTION segseq_internal.store_of IS 'segseq: finds a counter or a queue by its name';

-- Hosts that start together all run the same set-up and upkeep. The later ones wait here, and then
-- see what the first has done.
CREATE FUNCTION segseq_internal.store_lock(kind text, name text, missing_ok boolean DEFAULT false, OUT relation regclass, OUT settings jsonb)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(format('segseq %s %s', kind, left(name, 100)) COLLATE "C", 0));
    SELECT * FROM segseq_internal.store_of(kind, name, missing_ok);
$$;

COMMENT ON FUNCTION segseq_internal.store_lock IS 'segseq: finds a counter or a queue, once no other transaction is setting it up or maintaining it';

CREATE FUNCTION segseq_internal.store_role(role text)
RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.store_require('role', role, octet_length(role) BETWEEN 1 AND 63, '1 to 63 bytes long');
    SELECT quote_ident(role);
$$;

COMMENT ON FUNCTION segseq_internal.store_role IS 'segseq: the name of a role, checked and quoted for GRANT or REVOKE';

CREATE FUNCTION segseq_internal.store_is_new(kind text, name text, if_not_exists boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema text := CASE kind WHEN 'queue' THEN 'seg_queue' ELSE 'seg_gapless' END;
BEGIN
    PERFORM segseq_internal.store_require(kind || ' name', name,
        name <> '' AND name::pg_catalog.name = name,
        format('1 to %s bytes long', current_setting('max_identifier_length')));
    IF starts_with(name, 'segseq_') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s name must not begin with "segseq_"', kind);
    END IF;
    IF (segseq_internal.store_lock(kind, name, true)).relation IS NOT NULL THEN
        IF if_not_exists IS NOT TRUE THEN
            RAISE unique_violation USING MESSAGE = format('%s "%s" already exists', kind, name);
        END IF;
        RAISE NOTICE '% "%" already exists, skipping', kind, name;
        RETURN false;
    END IF;
    IF NOT has_schema_privilege(schema, 'CREATE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied to create %s "%s"', kind, name),
            HINT = format('GRANT CREATE ON SCHEMA %I TO %I;', schema, current_user);
    END IF;
    RETURN true;
END $$;

COMMENT ON FUNCTION segseq_internal.store_is_new IS 'segseq: checks the name of a counter or a queue that is about to be created';

-- The same in every database, so that a subscriber's tables match the publisher's.
CREATE FUNCTION segseq_internal.store_stem(schema text, name text)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hash bytea := convert_to(name, getdatabaseencoding());
    stem text;
BEGIN
    LOOP
        hash := sha256(hash);
        stem := 'segseq_' || left(encode(hash, 'hex'), 24);
        -- A table that was renamed has kept the stem of its old name.
        EXIT WHEN to_regclass(format('%I.%I', schema, stem || '_key')) IS NULL;
    END LOOP;
    RETURN stem;
END $$;

COMMENT ON FUNCTION segseq_internal.store_stem IS 'segseq: begins the names of the indexes, tables and sequences that serve a new counter or queue';
