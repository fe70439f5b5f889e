-- seg_check: all the checks together.

CREATE FUNCTION seg_check() RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.require_privilege('SELECT');
    RETURN QUERY
    SELECT f.* FROM (
        SELECT * FROM segseq_internal.check_limits()
        UNION ALL SELECT * FROM segseq_internal.check_keys()
        UNION ALL SELECT * FROM segseq_internal.check_sources()
        UNION ALL SELECT * FROM segseq_internal.check_holds()
        UNION ALL SELECT * FROM segseq_internal.check_ids()
        UNION ALL SELECT * FROM segseq_internal.check_columns()
        UNION ALL SELECT * FROM segseq_internal.check_stopped()
        UNION ALL SELECT * FROM segseq_internal.check_triggers()
        UNION ALL SELECT * FROM segseq_internal.check_roles()
        UNION ALL SELECT * FROM segseq_internal.check_refills()
        UNION ALL SELECT * FROM segseq_internal.check_replication()
        UNION ALL SELECT * FROM segseq_internal.check_logical()
        UNION ALL SELECT * FROM segseq_internal.check_servers()
        UNION ALL SELECT * FROM segseq_internal.check_layouts()
        UNION ALL SELECT * FROM segseq_internal.check_queues()
        UNION ALL SELECT * FROM segseq_internal.check_blocks()
    ) f
    ORDER BY array_position('{error, warning, notice}'::text[], f.severity), f.code, f.name, f.problem;
END
$$;
COMMENT ON FUNCTION seg_check IS 'lists the problems that could repeat a value or stop a draw, each with the SQL that fixes it';
