-- What only the extension has of blocks. The other files of this folder use nothing of the library, and
-- are part of the plain edition too. sql/plain has the counterparts of these functions.

CREATE FUNCTION segseq_internal.reserve_block(name text, block bigint, floor bigint, dry_run boolean) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config   constant @extschema@.increment_config := segseq_internal.config_of(name);
    refusal  constant text := format('cannot take a block from sequence "%s"', name);
    first    bigint;
    stride   bigint;
BEGIN
    IF config.servers IS NULL AND NOT config.routable AND config.layout IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = refusal,
            DETAIL = 'It has no servers. Its row would be copied with this database, and give each copy the same block.',
            HINT = 'Create the sequence in a central database, and here with "servers". Or call seg_reserve there, and pass "first_value".';
    ELSIF NOT config.routable AND config.layout IS NULL THEN
        SELECT greatest(max(mark), config.start_value, floor), coalesce(max(nodes::bigint * width), 1)
        INTO first, stride FROM segseq_internal.probe(name);
        IF stride = 1 AND NOT dry_run THEN
            SELECT first_value, increment INTO first, stride FROM @extschema@.seg_reserve(name, block, above => floor - 1);
        END IF;
        IF stride = 1 THEN
            RETURN first;
        END IF;
    END IF;
    RAISE feature_not_supported USING MESSAGE = refusal,
        DETAIL = format('A block is contiguous, but %s.', CASE
            WHEN config.routable THEN 'this sequence is routable' WHEN config.layout IS NOT NULL THEN 'this sequence has a layout'
            ELSE 'the servers of this sequence are striped' END),
        HINT = 'Create a sequence for blocks alone, with one central database as its server.';
END
$$;
COMMENT ON FUNCTION segseq_internal.reserve_block IS 'segseq internal: reserves a block from the servers of a sequence, and returns its first value';

CREATE FUNCTION segseq_internal.open_to_migrations() RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION segseq_internal.open_to_migrations IS
    'segseq internal: does nothing, since every role may already run what the event triggers of seg_lend call';

-- It shows what the catalogs show to everyone, and asks for the reader's right to each sequence.
GRANT SELECT ON seg_blocks TO PUBLIC;
