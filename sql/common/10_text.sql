-- Building the text of statements, hints and messages.

CREATE FUNCTION segseq_internal.home() RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'segseq'
$$;
COMMENT ON FUNCTION segseq_internal.home IS 'segseq internal: the schema of the extension, quoted for use in SQL';

CREATE FUNCTION segseq_internal.update_sql(name text, assignments text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('UPDATE %s.increment_config SET %s WHERE table_name = %L;', segseq_internal.home(), assignments, name)
$$;
COMMENT ON FUNCTION segseq_internal.update_sql IS 'segseq internal: the statement that changes the row of a sequence';

CREATE FUNCTION segseq_internal.call_sql(function_name text, VARIADIC arguments text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s.%s(%s)', segseq_internal.home(), function_name, array_to_string(arguments, ', '))
$$;
COMMENT ON FUNCTION segseq_internal.call_sql IS 'segseq internal: a call of one of our functions, without the arguments that are NULL';

CREATE FUNCTION segseq_internal.comment_sql(advice text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT '-- ' || regexp_replace(advice, E'[\n\r]+', E'\n-- ', 'g')
$$;
COMMENT ON FUNCTION segseq_internal.comment_sql IS 'segseq internal: a fix that needs a person, as a comment that no name can break out of';

CREATE FUNCTION segseq_internal.list(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_to_string(items[1:10], ', ')
        || CASE WHEN cardinality(items) > 10 THEN format(' and %s more', cardinality(items) - 10) ELSE '' END
$$;
COMMENT ON FUNCTION segseq_internal.list IS 'segseq internal: a list that is short enough for a message';
