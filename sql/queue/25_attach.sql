-- Numbering the rows of a user's table from a gapless counter.
--
-- A trigger does it. Its argument names the counter. Its UPDATE OF list names the numbered column and
-- then the key columns, because that list follows a rename and goes through a dump. It ignores updates.

CREATE FUNCTION segseq_internal.gapless_key(value anyelement)
RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET TimeZone = UTC SET IntervalStyle = postgres
SET extra_float_digits = 1 SET bytea_output = hex SET lc_monetary = 'C' SET quote_all_identifiers = off AS $$
BEGIN
    RETURN CASE WHEN value IS NOT NULL THEN value::text END;
END $$;

COMMENT ON FUNCTION segseq_internal.gapless_key IS 'segseq: the text of a value or a row, whatever the session''s settings; NULL if any part is NULL';

-- A BEFORE trigger sees a generated column as NULL, so its expression stands in for it. A stored row
-- has no need of that, and merely parsing the expression can run the code of the table's owner.
CREATE FUNCTION segseq_internal.gapless_columns(relation oid, columns smallint[], is_stored boolean,
    OUT number name, OUT key_sql text, OUT list text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    SELECT min(a.attname) FILTER (WHERE c.place = 1),
           format(CASE count(*) WHEN 1 THEN $e$''::text$e$ WHEN 2 THEN '%s' ELSE 'ROW(%s)' END, string_agg(
               CASE WHEN is_stored OR a.attgenerated = '' THEN quote_ident(a.attname) ELSE (
                   SELECT format('(%s)::%s', pg_get_expr(d.adbin, d.adrelid), format_type(a.atttypid, a.atttypmod))
                   FROM pg_attrdef d WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum) END,
               ', ' ORDER BY c.place) FILTER (WHERE c.place > 1)),
           string_agg(quote_ident(a.attname), ', ' ORDER BY c.place)
    INTO number, key_sql, list
    FROM unnest(columns) WITH ORDINALITY c (attnum, place)
    JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = c.attnum
    HAVING count(*) = cardinality(columns);
    IF NOT FOUND THEN
        RAISE serialization_failure USING
            MESSAGE = format('a counter was attached to %s after this transaction began', relation::regclass);
    END IF;
END $$;

COMMENT ON FUNCTION segseq_internal.gapless_columns IS 'segseq: the column that a counter numbers, the SQL for the value of a row''s key, and the names of all these columns';

CREATE FUNCTION segseq_gapless_number()
RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own record;
    columns record;
    key text;
BEGIN
    IF TG_OP <> 'INSERT' THEN
        RETURN NEW;
    END IF;
    SELECT oid, tgattr INTO own FROM pg_trigger WHERE tgrelid = TG_RELID AND tgname = TG_NAME;
    columns := segseq_internal.gapless_columns(TG_RELID, own.tgattr, false);
    -- Queries see the catalog of the transaction's snapshot, and pg_get_triggerdef sees the present one.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
        AND coalesce(strpos(pg_get_triggerdef(own.oid), format(' UPDATE OF %s ON ', columns.list)), 0) = 0
    THEN
        RAISE serialization_failure USING
            MESSAGE = format('the numbered columns of %s have changed since this transaction began', TG_RELID::regclass);
    END IF;
    EXECUTE format('SELECT segseq_internal.gapless_key(%s) FROM (SELECT ($1).*) new_row', columns.key_sql) INTO key USING NEW;
    IF key IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = format('counter "%s" cannot number a row of %s', TG_ARGV[0], TG_RELID::regclass),
            DETAIL = 'One of its key columns is null.';
    END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(columns.number, @extschema@.seg_gapless_next(TG_ARGV[0], key)));
END $$;

COMMENT ON FUNCTION segseq_gapless_number IS 'segseq: gives a new row the next number of its key';

CREATE FUNCTION segseq_gapless_number_at_commit()
RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION segseq_gapless_number_at_commit IS 'segseq: has a new row get the next number of its key as the transaction commits';

-- Triggers fire in the order of their names, and one of the user's may set the key.
CREATE FUNCTION segseq_internal.gapless_trigger_name(name text)
RETURNS text LANGUAGE sql STABLE
RETURN 'zz_segseq_' || left(encode(sha256(convert_to(left(name, 100), getdatabaseencoding())), 'hex'), 16);

COMMENT ON FUNCTION segseq_internal.gapless_trigger_name IS 'segseq: the name of the trigger by which a counter numbers rows';

CREATE FUNCTION segseq_internal.gapless_attachments(name text DEFAULT NULL)
RETURNS TABLE (relation regclass, trigger_name name, number smallint) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT tgrelid::regclass, tgname, tgattr[0] FROM pg_trigger
    WHERE tgfoid IN ('@extschema@.segseq_gapless_number'::regproc, '@extschema@.segseq_gapless_number_at_commit'::regproc)
      AND tgparentid = 0 AND (name IS NULL OR tgargs = convert_to(left(name, 100), getdatabaseencoding()) || decode('00', 'hex'))
$$;

COMMENT ON FUNCTION segseq_internal.gapless_attachments IS 'segseq: the tables whose rows one counter numbers, or any counter';

CREATE FUNCTION segseq_internal.gapless_column(relation regclass, column_name text)
RETURNS pg_attribute LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_column pg_attribute;
BEGIN
    PERFORM segseq_internal.store_require('column name', column_name);
    SELECT * INTO found_column FROM pg_attribute WHERE attrelid = relation AND attname = column_name AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of %s does not exist', left(column_name, 100), relation),
            HINT = 'Pass the name as it is stored, without quotes.';
    END IF;
    RETURN found_column;
END $$;

COMMENT ON FUNCTION segseq_internal.gapless_column IS 'segseq: finds a column for seg_gapless_attach';

CREATE FUNCTION seg_gapless_attach(
    name text, relation regclass, column_name text, key_columns text[] DEFAULT '{}', at_commit boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own_trigger text := segseq_internal.gapless_trigger_name(name);
    names text[] := ARRAY[column_name] || ARRAY(SELECT unnest(key_columns) LIMIT 33);
    numbered record;
    columns smallint[];
    subject text;
BEGIN
    PERFORM segseq_internal.store_lock('counter', name), segseq_internal.gapless_owned(name),
            segseq_internal.store_require('relation', relation), segseq_internal.store_require('at_commit', at_commit),
            segseq_internal.store_require('key_columns', key_columns, cardinality(key_columns) <= 32, 'at most 32 columns'),
            segseq_internal.require_read_committed('seg_gapless_attach');
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', relation);
    columns := ARRAY(SELECT (segseq_internal.gapless_column(relation, c)).attnum FROM unnest(names) c);
    SELECT a.attnum, a.attnotnull OR t.typnotnull AS is_required, a.attgenerated <> '' AS is_generated,
           a.atthasdef OR a.attidentity <> '' AS has_default, t.typoutput::text IN ('int2out', 'int4out', 'int8out', 'numeric_out') AS is_number
    INTO numbered FROM segseq_internal.gapless_column(relation, column_name) a JOIN pg_type t ON t.oid = a.atttypid;
    subject := format('cannot number column "%s" of %s from counter "%s"', column_name, relation, name);

    IF NOT numbered.is_number OR numbered.is_generated THEN
        RAISE datatype_mismatch USING MESSAGE = subject,
            DETAIL = 'The column must be a smallint, an integer, a bigint or a numeric, and must not be generated.',
            HINT = 'Keep the number in a column of its own, and format it in a generated column.';
    ELSIF at_commit AND numbered.is_required THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = subject,
            DETAIL = 'The column is NOT NULL, but with at_commit a row has no number until its transaction commits.',
            HINT = format('ALTER TABLE %s ALTER %I DROP NOT NULL;', relation, column_name);
    ELSIF EXISTS (SELECT FROM segseq_internal.gapless_attachments() a
                  WHERE a.relation = seg_gapless_attach.relation AND (a.number = numbered.attnum) <> (a.trigger_name = own_trigger)) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = subject,
            DETAIL = 'Another counter numbers this column, or this counter numbers another column of the table.',
            HINT = 'Call seg_gapless_detach first.';
    ELSIF numbered.has_default THEN
        RAISE WARNING 'column "%" of % has a default, and only rows where it is NULL get a number from counter "%"', column_name, relation, name
            USING HINT = 'Drop the default.';
    END IF;

    EXECUTE format('CREATE OR REPLACE TRIGGER %I %s INSERT OR UPDATE OF %s ON %s FOR EACH ROW WHEN (NEW.%I IS NULL) EXECUTE FUNCTION %s(%L)',
        own_trigger, CASE WHEN at_commit THEN 'AFTER' ELSE 'BEFORE' END,
        (SELECT string_agg(quote_ident(c), ', ') FROM unnest(names) c), relation, column_name,
        '@extschema@.segseq_gapless_number' || CASE WHEN at_commit THEN '_at_commit' ELSE '' END, name);
    EXECUTE format('COMMENT ON TRIGGER %I ON %s IS %L', own_trigger, relation, format('segseq: numbers new rows from counter "%s"', name));

    PERFORM segseq_internal.gapless_raise(name, held.key, held.value::bigint)
    FROM jsonb_each_text(segseq_internal.query_as_owner(relation, format($sql$
        SELECT jsonb_object_agg(key, highest) FROM (
            SELECT segseq_internal.gapless_key(value) COLLATE "C", floor(max(highest)::numeric)
            FROM (SELECT %s, max(%I) FROM %s GROUP BY 1) by_value (value, highest) GROUP BY 1
        ) by_key (key, highest) WHERE key IS NOT NULL AND highest >= 0
        $sql$, (segseq_internal.gapless_columns(relation, columns, true)).key_sql, column_name, relation))::jsonb) held
    ORDER BY held.key COLLATE "C";
END $$;

COMMENT ON FUNCTION seg_gapless_attach IS 'numbers the new rows of a table from a gapless counter; each key counts by itself, and goes on after the numbers that the table already holds';

CREATE FUNCTION seg_gapless_detach(name text, relation regclass)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_lock('counter', name, missing_ok => true), segseq_internal.store_require('relation', relation);
    EXECUTE format('DROP TRIGGER IF EXISTS %I ON %s', segseq_internal.gapless_trigger_name(name), relation);
END $$;

COMMENT ON FUNCTION seg_gapless_detach IS 'stops a gapless counter from numbering the new rows of a table; the numbers and the counter stay';
