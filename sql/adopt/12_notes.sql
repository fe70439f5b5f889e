-- What attaching remembers, so that detaching can give it back.

-- Tables are named as text, and there is no unique key, so that no restore or replication can fail
-- on a row: a dump may leave tables out, or be loaded over the same rows with triggers disabled.
-- The facts are data, never SQL, because whoever detaches may have more rights than their writer.
CREATE TABLE segseq_internal.notes (
    name  text COLLATE "C" NOT NULL,
    kind  text COLLATE "C" NOT NULL,
    place text COLLATE "C" NOT NULL,
    facts jsonb
);
CREATE INDEX notes_by_name ON segseq_internal.notes (name, kind, place);
CREATE INDEX notes_by_place ON segseq_internal.notes (kind, place, name);
ALTER TABLE segseq_internal.notes REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('segseq_internal.notes', '');
COMMENT ON TABLE segseq_internal.notes IS 'segseq internal: what is remembered about each sequence, beside its row';
COMMENT ON COLUMN segseq_internal.notes.kind IS
    'column: what a column had before; limit: attaching lowered max_value; widened: that limit goes at the commit; '
    'made: seg_attach_all created the sequence; granted: it has served another database';
COMMENT ON COLUMN segseq_internal.notes.place IS 'the column or table that the note is about, if any';

-- Whoever may dump and restore increment_config needs no further grant for this table. So everybody
-- may insert, and a trigger asks for the right. An insert also replaces a note, or with NULL removes it.
GRANT SELECT, INSERT ON segseq_internal.notes TO PUBLIC;

CREATE FUNCTION segseq_internal.guard_note() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_table_privilege('@extschema@.increment_config'::regclass, 'UPDATE') THEN
        RETURN NEW;
    ELSIF NEW.facts IS NULL OR segseq_internal.noted(NEW.name, NEW.kind, NEW.place) IS NOT NULL
        OR NOT has_table_privilege('@extschema@.increment_config'::regclass, 'INSERT')
    THEN
        PERFORM segseq_internal.require(NEW.name, 'UPDATE', false);
    -- This note can raise max_value. A restore goes on without it.
    ELSIF NEW.kind = 'limit' THEN
        RAISE WARNING 'widening a column will not lift the max_value of sequence "%"', NEW.name USING
            DETAIL = 'Restoring the note on that limit needs the UPDATE privilege on increment_config.',
            HINT = 'Raise max_value yourself after you widen the column.';
        RETURN NULL;
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION segseq_internal.guard_note IS 'segseq internal: lets only those who may write increment_config write a note';

CREATE FUNCTION segseq_internal.remove_notes() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        DELETE FROM segseq_internal.notes WHERE name = OLD.table_name;
        RETURN NULL;
    END IF;
    DELETE FROM segseq_internal.notes WHERE (name, kind, place) = (NEW.name, NEW.kind, NEW.place);
    RETURN CASE WHEN NEW.facts IS NOT NULL THEN NEW END;
END
$$;
COMMENT ON FUNCTION segseq_internal.remove_notes IS 'segseq internal: removes a note that is replaced, or the notes of a sequence that is dropped';
REVOKE ALL ON FUNCTION segseq_internal.remove_notes FROM PUBLIC;

CREATE TRIGGER segseq_guard BEFORE INSERT ON segseq_internal.notes FOR EACH ROW EXECUTE FUNCTION segseq_internal.guard_note();
COMMENT ON TRIGGER segseq_guard ON segseq_internal.notes IS 'segseq: asks for the right to write increment_config';
CREATE TRIGGER segseq_replace BEFORE INSERT ON segseq_internal.notes FOR EACH ROW EXECUTE FUNCTION segseq_internal.remove_notes();
COMMENT ON TRIGGER segseq_replace ON segseq_internal.notes IS 'segseq: removes the note that a new one replaces';
CREATE TRIGGER segseq_remove_notes AFTER DELETE ON increment_config FOR EACH ROW EXECUTE FUNCTION segseq_internal.remove_notes();
COMMENT ON TRIGGER segseq_remove_notes ON increment_config IS 'segseq: removes the notes of a sequence that is dropped';

CREATE FUNCTION segseq_internal.noted(name text, kind text, place text DEFAULT '') RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT facts FROM segseq_internal.notes n WHERE (n.name, n.kind, n.place) = ($1, $2, $3) LIMIT 1);
END
$$;
COMMENT ON FUNCTION segseq_internal.noted IS 'segseq internal: the facts of a note; NULL if there is none';

CREATE FUNCTION segseq_internal.place(relation regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
    RETURN format('%s.%I', relation, column_name);
END
$$;
COMMENT ON FUNCTION segseq_internal.place IS 'segseq internal: a column with its schema and table, quoted for use in SQL';

CREATE TYPE segseq_internal.table_column AS (relation regclass, column_name text);
COMMENT ON TYPE segseq_internal.table_column IS 'segseq internal: a column of a table';

-- Unlike to_regclass, this needs no right on the schema.
CREATE FUNCTION segseq_internal.column_at(place text) RETURNS SETOF segseq_internal.table_column
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant name[] := parse_ident(place);
BEGIN
    RETURN QUERY
    SELECT attrelid::regclass, attname::text COLLATE "default" FROM pg_attribute
    WHERE attname = parts[3] AND attrelid = (
        SELECT oid FROM pg_class
        WHERE relname = parts[2] AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = parts[1]) AND relkind IN ('r', 'p', 'f'));
END
$$;
COMMENT ON FUNCTION segseq_internal.column_at IS 'segseq internal: the column of this name, if it exists';
