-- seg_check: all the checks together.

CREATE FUNCTION seg_check() RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@.segseq_require_privilege('SELECT');
    RETURN QUERY
    SELECT f.* FROM (
        SELECT * FROM @extschema@.segseq_check_limits()
        UNION ALL SELECT * FROM @extschema@.segseq_check_ids()
        UNION ALL SELECT * FROM @extschema@.segseq_check_columns()
        UNION ALL SELECT * FROM @extschema@.segseq_check_triggers()
        UNION ALL SELECT * FROM @extschema@.segseq_check_roles()
        UNION ALL SELECT * FROM @extschema@.segseq_check_refills()
        UNION ALL SELECT * FROM @extschema@.segseq_check_replication()
        UNION ALL SELECT * FROM @extschema@.segseq_check_servers()
        UNION ALL SELECT * FROM @extschema@.segseq_check_layouts()
    ) f
    ORDER BY array_position('{error, warning, notice}'::text[], f.severity), f.code, f.name, f.problem;
END
$$;
COMMENT ON FUNCTION seg_check IS 'finds trouble before it bites, each with the SQL that mends it';
