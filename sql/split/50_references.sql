-- A layout's IDs are huge from the first one on, so every foreign key to them must be wide already.

CREATE FUNCTION segseq_internal.require_wide_references(config increment_config, refusal text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow record;
BEGIN
    IF config.layout IS NULL THEN
        RETURN;
    END IF;
    SELECT array_agg(DISTINCT format('%s.%I', r.relation, r.column_name)) AS names, array_agg(r.relation) AS relations, array_agg(r.column_name) AS columns
    INTO narrow
    FROM segseq_internal.narrow_references() r JOIN @extschema@.seg_columns c ON (c.relation, c.column_name) = (r.key_table, r.key_column)
    WHERE c.name = config.table_name AND c.source <> 'expression' AND r.fits < segseq_internal.last_value(config);
    IF narrow.names IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot %s sequence "%s"', refusal, config.table_name),
            DETAIL = format('These columns refer to its IDs, and are too narrow for those of layout "%s": %s.',
                config.layout, segseq_internal.list(narrow.names)),
            HINT = rtrim(segseq_internal.widen_sql(narrow.relations, narrow.columns, NULL), E'\n');
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_wide_references IS 'segseq internal: fails if the IDs of a layout would not fit a foreign key that refers to them';

CREATE FUNCTION segseq_internal.guard_new_layout() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.require_wide_references(NEW, 'set the layout of');
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_new_layout IS 'segseq internal: refuses a layout that is too wide for a foreign key';

CREATE TRIGGER segseq_guard_layout AFTER UPDATE OF layout ON increment_config
FOR EACH ROW WHEN (OLD.layout IS NULL AND NEW.layout IS NOT NULL) EXECUTE FUNCTION segseq_internal.guard_new_layout();
COMMENT ON TRIGGER segseq_guard_layout ON increment_config IS 'segseq: refuses a layout that is too wide for a foreign key';
