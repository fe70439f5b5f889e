-- Gapless counters.

CREATE FUNCTION segseq_gapless_guard()
RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('cannot remove rows of counter table %s', TG_RELID::regclass),
        DETAIL = 'Its numbers would be handed out again.';
END $$;

COMMENT ON FUNCTION segseq_gapless_guard IS 'segseq: keeps the rows of a counter; its argument holds the settings';

-- src/queue/counter.rs relies on these columns and on the primary key.
CREATE FUNCTION segseq_internal.gapless_table(schema text, name text, start bigint, comment text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text := format('%I.%I', schema, name);
BEGIN
    EXECUTE format($sql$
        CREATE TABLE %1$s (
            key        text COLLATE "C" CONSTRAINT %2$I PRIMARY KEY,
            last_value bigint NOT NULL,
            drawn_at   timestamptz NOT NULL
        ) WITH (fillfactor = 70, vacuum_truncate = off);
        CREATE TRIGGER segseq BEFORE DELETE OR TRUNCATE ON %1$s EXECUTE FUNCTION %3$s(%4$L);
        COMMENT ON TABLE %1$s IS %5$L;
        $sql$, relation, segseq_internal.store_stem(schema, name) || '_key', '@extschema@.segseq_gapless_guard',
        jsonb_build_object('start', start), comment);
END $$;

COMMENT ON FUNCTION segseq_internal.gapless_table IS 'segseq: creates the table of a counter';

CREATE FUNCTION seg_gapless_create(name text, start bigint DEFAULT 1, if_not_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('start', start, start >= 0, 'at least 0');
    IF segseq_internal.store_is_new('counter', name, if_not_exists) THEN
        PERFORM segseq_internal.gapless_table('seg_gapless', name, start,
            'segseq: a gapless counter, with one row for each key');
    END IF;
END $$;

COMMENT ON FUNCTION seg_gapless_create IS 'creates a gapless counter, whose keys each count from start';

CREATE FUNCTION seg_gapless_drop(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass := (segseq_internal.store_of('counter', name, if_exists)).relation;
BEGIN
    IF relation IS NULL THEN
        RAISE NOTICE 'counter "%" does not exist, skipping', name;
    ELSE
        EXECUTE format('DROP TABLE %s', relation);
    END IF;
END $$;

COMMENT ON FUNCTION seg_gapless_drop IS 'drops a gapless counter with all its keys';

CREATE FUNCTION seg_gapless_next(name text, key text DEFAULT '', count bigint DEFAULT 1, nowait boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_gapless_next IS
    'the first of count numbers, without gaps and in commit order; other callers of the key wait until this transaction ends';

-- The right to update drawn_at stands for the right to draw, and gives no way to move the counter.
CREATE FUNCTION seg_gapless_grant(name text, role text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('role', role);
    EXECUTE format('GRANT UPDATE (drawn_at) ON %s TO %I', (segseq_internal.store_of('counter', name)).relation, role);
END $$;

COMMENT ON FUNCTION seg_gapless_grant IS 'lets a role draw from one gapless counter';

CREATE FUNCTION seg_gapless_revoke(name text, role text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('role', role);
    EXECUTE format('REVOKE UPDATE ON %s FROM %I', (segseq_internal.store_of('counter', name)).relation, role);
END $$;

COMMENT ON FUNCTION seg_gapless_revoke IS 'takes back what seg_gapless_grant gave';

CREATE VIEW seg_gapless_counters AS
SELECT name::text, (settings::jsonb ->> 'start')::bigint AS start, owner, relation
FROM segseq_internal.stores
WHERE kind = 'counter';

COMMENT ON VIEW seg_gapless_counters IS 'the gapless counters; each relation holds the last number of every key';
