-- Citus fills a new column of a reference table, or of replicated shards, on each node by itself,
-- so the copies would differ.

CREATE FUNCTION segseq_internal.citus_guard_copies() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fills_new_column constant boolean := pg_event_trigger_table_rewrite_reason() & 2 <> 0;
    rewritten        constant regclass := pg_event_trigger_table_rewrite_oid();
    added            text;
BEGIN
    IF NOT fills_new_column OR segseq_internal.citus_group() IS NULL THEN
        RETURN;
    END IF;
    SELECT d.column_name INTO added
    FROM pg_dist_partition p
    JOIN segseq_internal.defaults d ON d.relation = p.logicalrelid
    JOIN pg_attribute a ON a.attrelid = d.relation AND a.attname = d.column_name
    WHERE p.logicalrelid = rewritten AND age(a.xmin) <= 0
      AND (p.repmodel = 't' OR EXISTS (
          SELECT FROM pg_dist_shard s JOIN pg_dist_placement USING (shardid)
          WHERE s.logicalrelid = rewritten GROUP BY shardid HAVING count(*) > 1));
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot fill column "%s" of replicated table %s from a sequence', added, rewritten),
            DETAIL = 'Each copy of the table would get different values.',
            HINT = 'Add the column without a default, then use ALTER COLUMN ... SET DEFAULT.';
    END IF;
END
$$;
REVOKE EXECUTE ON FUNCTION segseq_internal.citus_guard_copies FROM PUBLIC;
COMMENT ON FUNCTION segseq_internal.citus_guard_copies IS 'segseq internal: refuses to fill a new column of a Citus reference table';
