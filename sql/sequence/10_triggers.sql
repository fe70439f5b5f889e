-- What keeps changes to increment_config safe.

CREATE FUNCTION segseq_internal.guard_config_row() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_check_row';
COMMENT ON FUNCTION segseq_internal.guard_config_row IS 'segseq internal: checks, stamps and announces each change of increment_config';

CREATE TRIGGER segseq_check_insert BEFORE INSERT ON increment_config
FOR EACH ROW EXECUTE FUNCTION segseq_internal.guard_config_row();
COMMENT ON TRIGGER segseq_check_insert ON increment_config IS 'segseq: checks a new row, or merges one that is restored or replicated';

CREATE TRIGGER segseq_check_change BEFORE UPDATE OR DELETE ON increment_config
FOR EACH ROW EXECUTE FUNCTION segseq_internal.guard_config_row();
COMMENT ON TRIGGER segseq_check_change ON increment_config IS 'segseq: checks a change, and has every connection see it';

ALTER TABLE increment_config ENABLE ALWAYS TRIGGER segseq_check_insert, ENABLE ALWAYS TRIGGER segseq_check_change;

-- With the caller's rights: in a trigger that a user has made, "deleted" can be that user's view.
CREATE FUNCTION segseq_internal.keep_used_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used record;
BEGIN
    IF TG_RELID <> '@extschema@.increment_config'::regclass THEN
        RAISE 'function segseq_internal.keep_used_rows() may only be a trigger of increment_config' USING ERRCODE = '39P01';
    ELSIF TG_OP = 'UPDATE' THEN
        SELECT * INTO used FROM @extschema@.seg_columns c WHERE c.name = OLD.table_name ORDER BY c.relation::text;
    ELSIF TG_OP = 'DELETE' THEN
        SELECT * INTO used FROM @extschema@.seg_columns c
        WHERE c.name IN (SELECT table_name FROM deleted) ORDER BY c.name, c.relation::text;
    ELSE
        SELECT * INTO used FROM @extschema@.seg_columns c
        WHERE c.name IN (SELECT table_name FROM @extschema@.increment_config) ORDER BY c.name, c.relation::text;
    END IF;
    IF FOUND THEN
        RAISE 'cannot % sequence "%" because a column draws from it',
              CASE TG_OP WHEN 'UPDATE' THEN 'rename' ELSE 'drop' END, used.name
        USING ERRCODE = '55000',
              DETAIL = format('Column %I of table %s draws from it.', used.column_name, used.relation),
              HINT = format('Run SELECT %s, or drop the defaults that seg_columns lists.',
                  segseq_internal.call_sql('seg_detach', quote_literal(used.name)));
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.keep_used_rows IS 'segseq internal: refuses to drop or rename a sequence that a column draws from';

CREATE TRIGGER segseq_guard_delete AFTER DELETE ON increment_config REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION segseq_internal.keep_used_rows();
COMMENT ON TRIGGER segseq_guard_delete ON increment_config IS 'segseq: keeps the rows that columns draw from';

CREATE TRIGGER segseq_guard_rename AFTER UPDATE OF table_name ON increment_config
FOR EACH ROW WHEN (OLD.table_name <> NEW.table_name) EXECUTE FUNCTION segseq_internal.keep_used_rows();
COMMENT ON TRIGGER segseq_guard_rename ON increment_config IS 'segseq: keeps the names that columns draw from';

CREATE TRIGGER segseq_guard_truncate BEFORE TRUNCATE ON increment_config
FOR EACH STATEMENT EXECUTE FUNCTION segseq_internal.keep_used_rows();
COMMENT ON TRIGGER segseq_guard_truncate ON increment_config IS 'segseq: keeps the rows that columns draw from';
