-- seg_lend: a block of values for the native sequences of a schema.

-- Changing a sequence's type would lift a MAXVALUE that equals the limit of the old type.
CREATE FUNCTION segseq_internal.block_end(first_value numeric, block bigint) RETURNS numeric
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT first_value + block - CASE WHEN first_value + block - 1 IN (32767, 2147483647, 9223372036854775807) THEN 2 ELSE 1 END
$$;
COMMENT ON FUNCTION segseq_internal.block_end IS 'segseq internal: the last value of a block';

CREATE FUNCTION segseq_internal.block_floor(
    schema oid, loan jsonb, candidates regclass[], is_named boolean, block bigint, first_value bigint, OUT floor numeric, OUT reason text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH general (floor, reason) AS (
        SELECT block::numeric, 'The values below the size of a block are left to databases that have no block.'
        UNION ALL
        SELECT last_value + 1.0, format('The schema''s old block ends at %s.', last_value)
        FROM segseq_internal.blocks_in(loan) WHERE sequences IS NULL AND NOT is_named
    ), takers AS MATERIALIZED (
        SELECT s.* FROM segseq_internal.lendable(schema, loan, candidates) s
        WHERE NOT is_excluded AND segseq_internal.obstacle(schema, sequence,
            segseq_internal.block_end(coalesce($6, (SELECT max(floor) FROM general)), block), $4) IS NULL
    )
    SELECT trunc(floor), reason FROM (
        TABLE general
        UNION ALL
        SELECT old_end + 1.0, format('The old block of %s ends at %s.', sequence, old_end)
        FROM takers t, greatest(t.last_value,
            (SELECT max(b.last_value) FROM segseq_internal.blocks_in(loan) b WHERE t.label = ANY (b.sequences))) old_end
        UNION ALL
        SELECT highest + 1, format('Sequence %s has reached %s.', sequence, highest) FROM takers, segseq_internal.sequence_state(sequence)
    ) floors ORDER BY floor DESC NULLS LAST, reason COLLATE "C" DESC LIMIT 1
$$;
COMMENT ON FUNCTION segseq_internal.block_floor IS 'segseq internal: the lowest value at which a new block may start, and why';

CREATE FUNCTION segseq_internal.require_lendable(
    schema oid, name text, block bigint, first_value bigint, sequences regclass[], exclude regclass[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    refusal constant text := format('cannot lend a block to schema %s', schema::regnamespace);
    stranger record;
    cause    text;
BEGIN
    IF schema IS NULL OR block IS NULL OR array_position(sequences || exclude, NULL) IS NOT NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = CASE
            WHEN schema IS NULL THEN 'schema must not be null' WHEN block IS NULL THEN 'block must not be null'
            ELSE 'sequences and exclude must not contain null' END;
    END IF;
    cause := CASE
        WHEN (SELECT nspname ~ '^pg_' FROM pg_namespace WHERE oid = schema) THEN 'It is a system schema.'
        WHEN name IS NOT NULL AND first_value IS NOT NULL THEN 'A block comes from "name" or starts at "first_value", but not both.'
        WHEN block < 2 THEN format('"block" is %s, but a block has at least 2 values.', block)
        WHEN first_value::numeric + block - 1 > 9223372036854775807 THEN 'The block would end beyond the limit of bigint.'
        WHEN sequences = '{}' THEN '"sequences" is empty. Leave it out to lend the block to the whole schema.'
        WHEN sequences && exclude THEN 'A sequence is named in both "sequences" and "exclude".' END;
    IF cause IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = refusal, DETAIL = cause;
    END IF;
    FOR stranger IN SELECT id FROM unnest(sequences || exclude) id WHERE id NOT IN (SELECT seqrelid FROM pg_sequence) LOOP
        RAISE wrong_object_type USING MESSAGE = format('%s is not a sequence', stranger.id),
            HINT = 'pg_get_serial_sequence(table, column) gives the sequence of a column.';
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_lendable IS 'segseq internal: checks the arguments of seg_lend';

CREATE FUNCTION seg_lend(
    schema text, name text DEFAULT NULL, block bigint DEFAULT 1000000000000, first_value bigint DEFAULT NULL,
    sequences regclass[] DEFAULT NULL, exclude regclass[] DEFAULT NULL, dry_run boolean DEFAULT false)
RETURNS TABLE (sequence regclass, action text, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    home         constant oid := quote_ident(schema)::regnamespace;
    is_new_block constant boolean := name IS NOT NULL OR first_value IS NOT NULL;
    patience     constant text := current_setting('lock_timeout');
    labels       text[];
    candidates   regclass[];
    old          jsonb;
    loan         jsonb;
    lowest       record;
BEGIN
    sequences := CASE WHEN sequences IS NOT NULL THEN ARRAY(SELECT unnest(sequences)) END;
    exclude := ARRAY(SELECT unnest(exclude));
    dry_run := dry_run IS TRUE;
    PERFORM segseq_internal.require_lendable(home, name, block, first_value, sequences, exclude);
    PERFORM segseq_internal.require_read_committed('seg_lend');
    PERFORM set_config('lock_timeout', coalesce(nullif(patience, '0'), '30s'), true);
    IF NOT dry_run THEN
        -- One call at a time for each schema. The first key spells "segb".
        PERFORM pg_advisory_xact_lock(1936025442, home::integer);
    END IF;

    old := segseq_internal.loan_of(home);
    IF NOT is_new_block AND coalesce(old -> 'blocks', '[]') = '[]' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('schema %s has no block yet', home::regnamespace),
            HINT = 'Pass "name" to reserve one, or "first_value" for one that you have reserved.';
    END IF;
    candidates := coalesce(sequences, segseq_internal.sequences_used_in(home));
    labels := ARRAY(SELECT segseq_internal.sequence_label(home, s) FROM unnest(sequences) s ORDER BY s);
    loan := jsonb_build_object('blocks', coalesce(old -> 'blocks', '[]'), 'exclude', to_jsonb(ARRAY(
        SELECT jsonb_array_elements_text(old -> 'exclude') UNION SELECT segseq_internal.sequence_label(home, s) FROM unnest(exclude) s
        ORDER BY 1)) - labels);

    IF is_new_block THEN
        lowest := segseq_internal.block_floor(home, loan, candidates, sequences IS NOT NULL, block, first_value);
        IF first_value < lowest.floor OR lowest.floor + block - 1 > 9223372036854775807 THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('a new block for schema %s must start at %s or higher', home::regnamespace, lowest.floor),
                DETAIL = lowest.reason,
                HINT = 'Reserve a higher block. To give the present block to new sequences, leave out "name" and "first_value".';
        END IF;
        -- Before the block is reserved, because that is not rolled back, and because the borrower depends on it.
        IF NOT dry_run THEN
            PERFORM segseq_internal.save_loan(home, loan);
        END IF;
        first_value := coalesce(first_value, segseq_internal.reserve_block(name, block, lowest.floor::bigint, dry_run));
        loan := jsonb_insert(loan, '{blocks, -1}', jsonb_build_object(
            'first_value', first_value, 'last_value', segseq_internal.block_end(first_value, block),
            'lent_to', segseq_internal.borrower(home), 'name', name, 'sequences', CASE WHEN sequences IS NOT NULL THEN labels END), true);
    END IF;

    RETURN QUERY
    SELECT * FROM segseq_internal.lend(home, loan, candidates, CASE WHEN is_new_block THEN 'new block' ELSE 'present block' END, dry_run) l
    ORDER BY l.sequence::text COLLATE "C";
    PERFORM set_config('lock_timeout', patience, true);
    IF dry_run THEN
        RETURN;
    ELSIF loan IS DISTINCT FROM old THEN
        PERFORM segseq_internal.save_loan(home, loan);
    END IF;
    IF NOT segseq_internal.watch_migrations() AND is_new_block THEN
        RAISE NOTICE 'the sequences of later migrations will not get the block by themselves' USING
            DETAIL = 'That takes the event triggers of segseq, which you may not create or enable.',
            HINT = format('Run SELECT * FROM %s after each migration.', segseq_internal.call_sql('seg_lend', quote_literal(schema)));
    END IF;
END
$$;
COMMENT ON FUNCTION seg_lend IS 'confines the native sequences of a schema to a block of values that no other database has';
