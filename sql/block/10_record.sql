-- The record of what a schema was lent.
--
-- The record is JSON in the body of a function of that schema, segseq_block(), which is read and never
-- called. So every dump that has the sequences has the record too, even one of definitions alone:
--
--   {"blocks": [{"first_value": 1000, "last_value": 1999, "lent_to": "...", "name": null, "sequences": null}],
--    "exclude": ["invoice_number"]}
--
-- The blocks stand in the order in which they were lent. "sequences" is null for a block of the whole
-- schema. A sequence has a block if its bounds lie within it, so a sequence that is renamed keeps it.

CREATE FUNCTION segseq_internal.record_holder(schema oid) RETURNS oid
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid FROM pg_proc WHERE proname = 'segseq_block' AND proargtypes = '' AND pronamespace = schema
$$;
COMMENT ON FUNCTION segseq_internal.record_holder IS 'segseq internal: the function that holds the record of a lent schema';

-- A copy from a template has another database OID, and a restored dump has another function OID.
CREATE FUNCTION segseq_internal.borrower(schema oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws('/', system_identifier, d.oid, segseq_internal.record_holder(schema))
    FROM pg_control_system(), pg_database d WHERE d.datname = current_database()
$$;
COMMENT ON FUNCTION segseq_internal.borrower IS 'segseq internal: what tells a schema from its copies';

CREATE FUNCTION segseq_internal.blocks_in(loan jsonb)
RETURNS TABLE (first_value bigint, last_value bigint, lent_to text, name text, sequences text[], place bigint)
LANGUAGE sql IMMUTABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM ROWS FROM (jsonb_to_recordset(loan -> 'blocks')
        AS (first_value bigint, last_value bigint, lent_to text, name text, sequences text[])) WITH ORDINALITY
$$;
COMMENT ON FUNCTION segseq_internal.blocks_in IS 'segseq internal: the blocks of a record';

CREATE FUNCTION segseq_internal.loan_of(schema oid) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder constant oid := segseq_internal.record_holder(schema);
    loan   jsonb;
BEGIN
    loan := (SELECT split_part(prosrc, repeat('$', 2), 2) FROM pg_proc WHERE oid = holder);
    PERFORM count(*) FROM segseq_internal.blocks_in(loan);
    RETURN loan;
EXCEPTION WHEN data_exception THEN
    -- A record that somebody has spoiled must stop neither migrations nor seg_check.
    RETURN '{"blocks": [], "exclude": []}';
END
$$;
COMMENT ON FUNCTION segseq_internal.loan_of IS 'segseq internal: the record of a schema; NULL if it was never lent a block';

CREATE FUNCTION segseq_internal.save_loan(schema oid, loan jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder constant text := schema::regnamespace || '.segseq_block()';
    is_new constant boolean := segseq_internal.record_holder(schema) IS NULL;
    owner  regrole;
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS jsonb LANGUAGE sql AS %L', holder,
        format('SELECT %1$s%2$s%1$s::jsonb', repeat('$', 2), replace(loan::text, '$', E'\\u0024')));
    IF is_new THEN
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', holder);
        EXECUTE format('COMMENT ON FUNCTION %s IS %L', holder, 'segseq: records the blocks of IDs that seg_lend has lent to this schema');
        -- The role that runs migrations can then lend again, also if an administrator did it first.
        owner := (SELECT mode() WITHIN GROUP (ORDER BY relowner) FROM pg_class WHERE relnamespace = schema AND relkind = 'S');
        IF pg_has_role(owner, 'USAGE') AND has_schema_privilege(owner, schema, 'CREATE') THEN
            EXECUTE format('ALTER FUNCTION %s OWNER TO %s', holder, owner);
        END IF;
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.save_loan IS 'segseq internal: writes the record of a schema';
