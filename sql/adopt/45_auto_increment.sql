-- The row trigger behind seg_attach's auto_increment and shard_from.

CREATE FUNCTION segseq_assign_id() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_assign_id IS
    'segseq internal: gives a row its ID; its arguments are the sequence, the column, the shard, shard_from and auto_increment';

CREATE FUNCTION seg_last_insert_id() RETURNS bigint LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_last_insert_id IS
    'returns the first ID that auto_increment generated in this connection''s latest insert, as LAST_INSERT_ID() does in MySQL; 0 if it has generated none';

-- InnoDB numbers the rows that hold NULL or 0 when their column becomes AUTO_INCREMENT. A 0 is a real
-- ID, and stays, if the column had a sequence before or if a foreign key may refer to it.
CREATE FUNCTION segseq_internal.number_rows(
    config increment_config, target segseq_internal.attach_target, shard_from text, had_sequence boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keeps_zero constant boolean := had_sequence OR EXISTS (
        SELECT FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.confrelid AND a.attnum = ANY (c.confkey)
        WHERE c.confrelid = target.relation AND a.attname = config.column_name);
    shard      constant text := CASE WHEN shard_from IS NULL THEN target.shard_no::text
        ELSE format('((%1$I %% %2$s + %2$s) %% %2$s)::bigint', shard_from, greatest(config.table_total, 1)) END;
    numbering  constant text := format('UPDATE ONLY %s SET %I = %s WHERE ', target.relation, config.column_name,
        segseq_internal.call_sql('seg_nextval', quote_literal(config.table_name), shard));
    unnumbered constant text := format('%1$I IS NULL OR %1$I = 0', config.column_name);
    found_rows bigint;
    numbered   bigint := 0;
    cause      text := 'Unlike InnoDB, segseq keeps a 0 if the column had a sequence, or if a foreign key refers to it.';
BEGIN
    BEGIN
        found_rows := segseq_internal.query_as_owner(target.relation, format('SELECT count(*) FROM ONLY %s WHERE %s', target.relation, unnumbered));
        IF found_rows = 0 THEN
            RETURN;
        END IF;
        numbered := segseq_internal.query_as_owner(target.relation, format('WITH numbered AS (%s%s RETURNING 1) SELECT count(*) FROM numbered',
            numbering, CASE WHEN keeps_zero THEN format('%I IS NULL', config.column_name) ELSE unnumbered END));
    EXCEPTION WHEN OTHERS THEN
        cause := format('Numbering them failed: %s.', SQLERRM);
    END;
    IF numbered > 0 THEN
        RAISE NOTICE 'numbered % row(s) of % whose "%" was NULL or 0', numbered, target.relation, config.column_name;
    END IF;
    IF (numbered < found_rows) IS NOT FALSE THEN
        RAISE WARNING USING
            MESSAGE = format('%s row(s) of %s still hold NULL or 0 in column "%s"',
                coalesce((found_rows - numbered)::text, 'an unknown number of'), target.relation, config.column_name),
            DETAIL = cause,
            HINT = format('To number them, run %s%s;', numbering, unnumbered);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.number_rows IS 'segseq internal: gives an ID to each row that holds NULL or 0 in a new auto_increment column';
