CREATE FUNCTION seg_check() RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$ SELECT * FROM segseq.check_blocks() ORDER BY 1, 2, 3, 4 $$;
COMMENT ON FUNCTION seg_check IS 'finds blocks that are nearly used up, missing, or copied, each with the SQL that mends it';
