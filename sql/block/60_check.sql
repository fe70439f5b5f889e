-- seg_blocks, and the findings of seg_check about blocks.

CREATE FUNCTION segseq_internal.lent_sequences()
RETURNS TABLE (schema regnamespace, sequence regclass, is_home boolean, is_excluded boolean,
               first_value bigint, last_value bigint, place bigint, is_copy boolean, percent_used numeric)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT p.pronamespace::regnamespace, s.sequence, (SELECT relnamespace = p.pronamespace FROM pg_class WHERE oid = s.sequence),
           s.is_excluded, s.first_value, s.last_value, s.place, s.is_copy,
           CASE WHEN s.place IS NOT NULL THEN (
               SELECT trunc(100 * (highest - s.first_value + 1) / (s.last_value::numeric - s.first_value + 1), 2)
               FROM segseq_internal.sequence_state(s.sequence)) END
    FROM pg_proc p,
         segseq_internal.lendable(p.pronamespace, segseq_internal.loan_of(p.pronamespace), segseq_internal.sequences_used_in(p.pronamespace)) s
    WHERE p.proname = 'segseq_block' AND p.pronargs = 0
$$;
COMMENT ON FUNCTION segseq_internal.lent_sequences IS 'segseq internal: the sequences that lent schemas use, with their blocks';

CREATE VIEW seg_blocks AS
SELECT sequence, first_value, last_value, percent_used FROM segseq_internal.lent_sequences() WHERE is_home AND place IS NOT NULL;
COMMENT ON VIEW seg_blocks IS 'segseq: each native sequence that is confined to a block';
COMMENT ON COLUMN seg_blocks.sequence IS 'the native sequence';
COMMENT ON COLUMN seg_blocks.first_value IS 'the first value of its block';
COMMENT ON COLUMN seg_blocks.last_value IS 'the last value of its block';
COMMENT ON COLUMN seg_blocks.percent_used IS 'how much of the block it has passed; NULL if you may not read the sequence';

CREATE FUNCTION segseq_internal.new_block_sql(schema regnamespace, place bigint, sequences regclass[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN b.name IS NULL THEN segseq_internal.comment_sql('Reserve a new block, then run: ' || call) ELSE call END
    FROM segseq_internal.blocks_in(segseq_internal.loan_of(schema)) b,
         format('SELECT * FROM %s;', segseq_internal.call_sql('seg_lend',
             (SELECT quote_literal(nspname) FROM pg_namespace WHERE oid = schema),
             coalesce('name => ' || quote_literal(b.name), 'first_value => ...'),
             'block => ' || nullif(b.last_value::numeric - b.first_value + 1, 1000000000000),
             CASE WHEN b.sequences IS NOT NULL THEN 'sequences => ' || quote_literal($3) END)) call
    WHERE b.place = $2
$$;
COMMENT ON FUNCTION segseq_internal.new_block_sql IS 'segseq internal: the call that replaces a block with a new one of its size';

CREATE FUNCTION segseq_internal.check_blocks() RETURNS TABLE (severity text, code text, name text, problem text, fix text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH natives AS MATERIALIZED (
        SELECT * FROM segseq_internal.lent_sequences() WHERE NOT is_excluded
    ), general AS MATERIALIZED (
        SELECT DISTINCT ON (p.pronamespace) p.pronamespace::regnamespace AS schema, b.*
        FROM pg_proc p, segseq_internal.blocks_in(segseq_internal.loan_of(p.pronamespace)) b
        WHERE p.proname = 'segseq_block' AND p.pronargs = 0 AND b.sequences IS NULL ORDER BY p.pronamespace, b.place DESC
    ), copied AS (
        SELECT schema, place, first_value, last_value, sequence FROM natives WHERE is_copy AND is_home
        UNION ALL
        SELECT schema, place, first_value, last_value, NULL FROM general WHERE lent_to <> segseq_internal.borrower(schema)
    )
    SELECT 'warning', 'block_low', sequence::text,
           format('The sequence has used %s%% of its block, which ends at %s. After that, inserts fail.', trunc(percent_used), last_value),
           segseq_internal.new_block_sql(schema, place, ARRAY[sequence])
    FROM natives WHERE is_home AND percent_used >= 80
    UNION ALL
    SELECT 'error', 'block_missing', sequence::text,
           concat_ws(' ', format('Schema %s was lent a block, but this sequence has none, so other databases may give the same IDs.', schema), cause),
           CASE WHEN cause IS NULL AND g.place IS NOT NULL THEN call
                ELSE segseq_internal.comment_sql('Name it in "sequences" or "exclude" of seg_lend. If it had a block, or you have removed the cause, run: ' || call) END
    FROM natives n LEFT JOIN general g USING (schema), segseq_internal.obstacle(schema, sequence, g.last_value, false) cause,
         format('SELECT * FROM %s;', segseq_internal.call_sql('seg_lend', (SELECT quote_literal(nspname) FROM pg_namespace WHERE oid = schema))) call
    WHERE n.place IS NULL
    UNION ALL
    SELECT 'error', 'block_copied', schema::text,
           format('The block from %s to %s was lent to another database, of which this one is a copy. Both give the same IDs.', first_value, last_value),
           segseq_internal.new_block_sql(schema, place, array_agg(sequence ORDER BY sequence))
    FROM copied GROUP BY schema, place, first_value, last_value
$$;
COMMENT ON FUNCTION segseq_internal.check_blocks IS 'segseq internal: finds blocks that are nearly used up, missing, or copied';
