-- The central row: one counter, from which every database takes its blocks.

DO $$
BEGIN
    IF pg_catalog.current_setting('segseq_install.is_first')::boolean THEN
        CREATE TABLE segseq.increment_config (
            table_name   varchar(128) PRIMARY KEY CHECK (table_name <> ''),
            start_value  bigint NOT NULL DEFAULT 1 CHECK (start_value >= 0),
            gmt_modified timestamptz NOT NULL DEFAULT pg_catalog.now()
        );
    END IF;
END
$$;
COMMENT ON TABLE segseq.increment_config IS 'segseq: one row for each sequence of blocks';
COMMENT ON COLUMN segseq.increment_config.table_name IS 'the name of the sequence';
COMMENT ON COLUMN segseq.increment_config.start_value IS 'the mark: the first value that nobody has reserved';
COMMENT ON COLUMN segseq.increment_config.gmt_modified IS 'when the row last changed';

CREATE FUNCTION segseq.guard_mark() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.start_value < OLD.start_value THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('cannot lower the mark of sequence "%s"', OLD.table_name),
            DETAIL = format('The values below %s may be in use.', OLD.start_value);
    END IF;
    -- A commit that a crash or a failover took back would let the same values be reserved again.
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    NEW.gmt_modified := now();
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION segseq.guard_mark IS 'segseq internal: keeps a mark from falling, and makes its change commit synchronously';

CREATE TRIGGER segseq_guard_mark BEFORE UPDATE ON segseq.increment_config FOR EACH ROW EXECUTE FUNCTION segseq.guard_mark();
ALTER TABLE segseq.increment_config ENABLE ALWAYS TRIGGER segseq_guard_mark;
COMMENT ON TRIGGER segseq_guard_mark ON segseq.increment_config IS 'segseq: keeps a mark from falling';

CREATE FUNCTION seg_create(name text, start bigint DEFAULT 1, if_not_exists boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name IS NULL OR start IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'name and start must not be null';
    ELSIF length(name) NOT BETWEEN 1 AND 128 OR start < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid configuration for sequence "%s"', left(name, 128)),
            DETAIL = 'A name has 1 to 128 characters, and start is 0 or more.';
    END IF;
    INSERT INTO segseq.increment_config (table_name, start_value) VALUES (name, start) ON CONFLICT DO NOTHING;
    IF NOT FOUND AND if_not_exists THEN
        RAISE NOTICE 'sequence "%" already exists, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE unique_violation USING MESSAGE = format('sequence "%s" already exists', name);
    END IF;
END
$$;
COMMENT ON FUNCTION seg_create IS 'creates a sequence to reserve blocks from';

CREATE FUNCTION seg_drop(name text, if_exists boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM segseq.increment_config WHERE table_name = name;
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'name must not be null';
    ELSIF NOT FOUND AND if_exists THEN
        RAISE NOTICE 'sequence "%" does not exist, skipping', name;
    ELSIF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('sequence "%s" does not exist', name);
    END IF;
END
$$;
COMMENT ON FUNCTION seg_drop IS 'drops a sequence, and so forgets which values were reserved from it';

CREATE FUNCTION seg_reserve(name text, count bigint, OUT first_value bigint, OUT last_value bigint, OUT increment bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name IS NULL OR count IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'name and count must not be null';
    ELSIF count < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('count is %s, but must be 1 or more', count);
    ELSIF current_query() ~* 'seg_reserve"?\s*[(]([^()]|[(][^()]*[)])*[)]\s*[)]\s*[.]\s*[*]' THEN
        RAISE feature_not_supported USING MESSAGE = 'this query would call seg_reserve once for each column of its result',
            HINT = 'Write SELECT * FROM segseq.seg_reserve(...).';
    END IF;
    UPDATE segseq.increment_config SET start_value = start_value + count WHERE table_name = name
    RETURNING start_value - count, start_value - 1, 1 INTO first_value, last_value, increment;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('sequence "%s" does not exist', name);
    END IF;
EXCEPTION WHEN numeric_value_out_of_range THEN
    RAISE sequence_generator_limit_exceeded USING MESSAGE = format('sequence "%s" has fewer than %s values left', name, count);
END
$$;
COMMENT ON FUNCTION seg_reserve IS 'reserves consecutive values, which are yours once the transaction has committed; both ends are included';
