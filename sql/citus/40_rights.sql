-- Citus does not pass on the rights on a local table, and the workers need those on increment_config.

CREATE FUNCTION segseq_internal.citus_rights() RETURNS TABLE (grantee text, privilege text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END, a.privilege_type
    FROM pg_class c, aclexplode(c.relacl) a
    WHERE c.oid = (segseq_internal.home() || '.increment_config')::regclass AND a.grantee <> c.relowner
$$;
COMMENT ON FUNCTION segseq_internal.citus_rights IS 'segseq internal: what has been granted on increment_config';

CREATE FUNCTION segseq_internal.citus_rights_sql() RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('PERFORM %s.segseq_citus_take_rights(%L)', segseq_internal.home(), array_agg(grantee))
    FROM segseq_internal.citus_rights() WHERE privilege = 'SELECT'
$$;
COMMENT ON FUNCTION segseq_internal.citus_rights_sql IS 'segseq internal: the order that lets the same roles draw on a Citus worker';

CREATE FUNCTION segseq_citus_take_rights(readers text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config constant text := segseq_internal.home() || '.increment_config';
    reader text;
BEGIN
    FOR reader IN SELECT grantee FROM segseq_internal.citus_rights() WHERE privilege = 'SELECT' EXCEPT SELECT unnest(readers) LOOP
        EXECUTE format('REVOKE SELECT ON %s FROM %s CASCADE', config, reader);
    END LOOP;
    FOR reader IN SELECT unnest(readers) EXCEPT SELECT grantee FROM segseq_internal.citus_rights() WHERE privilege = 'SELECT' LOOP
        CONTINUE WHEN reader <> 'PUBLIC' AND to_regrole(reader) IS NULL;
        EXECUTE format('GRANT SELECT ON %s TO %s', config, CASE WHEN reader = 'PUBLIC' THEN reader ELSE reader::regrole::text END);
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_citus_take_rights IS 'segseq internal: lets these roles draw on a Citus worker, and no others';

CREATE FUNCTION segseq_internal.citus_lead_rights() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF segseq_internal.citus_group() IS DISTINCT FROM 0 THEN
        RETURN;
    END IF;
    -- The event does not name its table, so this goes by whether ours has just been changed.
    IF (SELECT age(xmin) <= 0 FROM pg_class WHERE oid = (segseq_internal.home() || '.increment_config')::regclass)
       AND EXISTS (SELECT FROM @extschema@.increment_config WHERE citus_groups IS NOT NULL)
    THEN
        PERFORM segseq_internal.citus_order(segseq_internal.citus_rights_sql());
    END IF;
END
$$;
REVOKE EXECUTE ON FUNCTION segseq_internal.citus_lead_rights FROM PUBLIC;
COMMENT ON FUNCTION segseq_internal.citus_lead_rights IS 'segseq internal: passes the right to draw on to the Citus workers';
