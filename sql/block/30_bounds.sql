-- Setting the bounds of sequences.

CREATE FUNCTION segseq_internal.bound(
    sequence regclass, first_value bigint, last_value bigint, held numeric, was_unbounded boolean, dry_run boolean) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    margin constant numeric := (SELECT seqincrement - 1 FROM pg_sequence WHERE seqrelid = sequence);
    low    constant numeric := first_value + margin;
    high   constant numeric := last_value - margin;
    state  record := segseq_internal.sequence_state(sequence);
    lowest constant numeric := ceil(greatest(low, state.highest + 1, held + margin + 1));
    -- It keeps its remainder, by which it may be taking turns with another sequence.
    step   constant numeric := margin + 1;
    start  constant numeric := low + ((state.last_value - low) % step + step) % step;
    next   constant numeric := lowest + ((state.last_value - lowest) % step + step) % step;
BEGIN
    IF was_unbounded AND state.is_called AND state.last_value NOT BETWEEN first_value AND last_value THEN
        RAISE WARNING 'sequence % has drawn values outside its block', sequence USING
            DETAIL = format('It stood at %s, and its block is from %s to %s.', state.last_value, first_value, last_value),
            HINT = 'Other databases may have given the same IDs. Compare them before you move these rows.';
    END IF;
    IF state.highest IS NULL THEN
        RETURN 'It cannot be read.';
    ELSIF next > high OR low >= high THEN
        RETURN format('The block from %s to %s has no room for its next value.', first_value, last_value);
    ELSIF NOT dry_run THEN
        EXECUTE format('ALTER SEQUENCE %s MINVALUE %s MAXVALUE %s START %s RESTART %s', sequence, low, high, start, next);
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.bound IS 'segseq internal: confines a locked sequence to a block, or says why it cannot';

-- The occasions: 'new block' is the record's last one, 'present block' and 'migration' use what the
-- schema has, and 'rewrite' is a migration whose table cannot be read just now.
CREATE FUNCTION segseq_internal.lend(schema oid, loan jsonb, candidates regclass[], occasion text, dry_run boolean)
RETURNS TABLE (sequence regclass, action text, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_new_block constant boolean := occasion = 'new block';
    newest   constant bigint := jsonb_array_length(loan -> 'blocks');
    general  constant bigint := (SELECT max(place) FROM segseq_internal.blocks_in(loan) WHERE sequences IS NULL);
    native   record;
    block    record;
    held     numeric;
    due      regclass[] := '{}';
    firsts   bigint[];
    lasts    bigint[];
    helds    numeric[];
    strays   boolean[];
    n        integer := 0;
BEGIN
    FOR native IN SELECT * FROM segseq_internal.lendable(schema, loan, candidates) LOOP
        sequence := native.sequence;
        problem := CASE WHEN native.is_excluded THEN 'It is excluded.' ELSE 'The schema has a block only for some other sequences.' END;
        -- One that was skipped when the schema got its present block may catch up.
        action := CASE WHEN native.place IS NULL OR is_new_block OR native.is_excluded THEN 'skipped'
                       WHEN occasion = 'present block' AND NOT native.is_named AND native.place <> general THEN 'skipped'
                       ELSE 'kept' END;
        IF action = 'skipped' AND NOT native.is_excluded THEN
            FOR block IN
                SELECT * FROM segseq_internal.blocks_in(loan)
                WHERE CASE WHEN is_new_block THEN place = newest ELSE place = general OR native.label = ANY (sequences) END
                ORDER BY place DESC
            LOOP
                problem := segseq_internal.obstacle(schema, sequence, block.last_value, block.sequences IS NOT NULL);
                EXIT WHEN problem IS NULL;
            END LOOP;
            -- A new block for the whole schema leaves alone the smaller blocks, and those of other schemas.
            IF problem IS NOT NULL AND NOT native.is_copy AND (NOT is_new_block OR general = newest
                AND (native.is_named OR (SELECT relnamespace <> schema FROM pg_class WHERE oid = sequence)))
            THEN
                action := 'kept';
            END IF;
        END IF;
        -- The tables are read before any sequence is locked, so that writers do not wait for that.
        IF problem IS NULL THEN
            BEGIN
                held := CASE WHEN occasion <> 'rewrite' THEN segseq_internal.highest_held(sequence, block.first_value, block.last_value) END;
                n := n + 1;
                due[n] := sequence; firsts[n] := block.first_value; lasts[n] := block.last_value; helds[n] := held;
                strays[n] := NOT is_new_block AND native.place IS NULL;
                CONTINUE;
            EXCEPTION WHEN insufficient_privilege THEN
                problem := format('Its tables cannot be read: %s.', SQLERRM);
            END;
        END IF;
        IF action = 'kept' THEN
            problem := NULL;
        ELSIF NOT native.is_excluded AND occasion <> 'rewrite' THEN
            PERFORM segseq_internal.warn_of_skipped(sequence, problem);
        END IF;
        RETURN NEXT;
    END LOOP;

    -- The sequence of a migration is new, so nobody else can see it.
    IF occasion IN ('new block', 'present block') AND NOT dry_run THEN
        PERFORM segseq_internal.lock_relations(due);
    END IF;
    FOR i IN 1 .. n LOOP
        sequence := due[i];
        problem := segseq_internal.bound(sequence, firsts[i], lasts[i], helds[i], strays[i], dry_run);
        action := CASE WHEN problem IS NULL THEN 'lent' ELSE 'skipped' END;
        PERFORM segseq_internal.warn_of_skipped(sequence, problem);
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.lend IS 'segseq internal: gives each of some sequences the block that the record of their schema has for it';

CREATE FUNCTION segseq_internal.warn_of_skipped(sequence regclass, problem text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE WARNING 'sequence % was not lent the block', sequence USING DETAIL = problem,
        HINT = 'Remove the cause and call seg_lend again, or name the sequence in its argument "sequences" or "exclude".';
END
$$;
COMMENT ON FUNCTION segseq_internal.warn_of_skipped IS 'segseq internal: warns of a sequence that seg_lend skips';
