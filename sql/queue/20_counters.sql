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
    relation regclass := (segseq_internal.store_lock('counter', name, if_exists)).relation;
    attached regclass := (SELECT min(a.relation::oid) FROM segseq_internal.gapless_attachments(name) a);
BEGIN
    IF relation IS NULL THEN
        RAISE NOTICE 'counter "%" does not exist, skipping', left(name, 100);
    ELSIF attached IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop counter "%s", because it numbers the rows of %s', name, attached),
            HINT = format('SELECT %s;', segseq_internal.call_sql('seg_gapless_detach', quote_literal(name), quote_literal(attached)));
    ELSE
        EXECUTE format('DROP TABLE %s', relation);
    END IF;
END $$;

COMMENT ON FUNCTION seg_gapless_drop IS 'drops a gapless counter with all its keys';

CREATE FUNCTION seg_gapless_next(name text, key text DEFAULT '', count bigint DEFAULT 1, nowait boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';

COMMENT ON FUNCTION seg_gapless_next IS
    'returns the first of count numbers, which have no gaps and are in commit order; other callers of the key wait until this transaction ends';

CREATE FUNCTION segseq_internal.gapless_owned(name text, OUT relation regclass, OUT settings jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT * INTO relation, settings FROM segseq_internal.store_of('counter', name);
    IF EXISTS (SELECT FROM pg_class WHERE oid = relation AND NOT pg_has_role(relowner, 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of counter "%s"', name);
    END IF;
END $$;

COMMENT ON FUNCTION segseq_internal.gapless_owned IS 'segseq: finds a counter that belongs to the caller';

CREATE FUNCTION segseq_internal.gapless_raise(name text, key text, value bigint)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_gapless_raise';

COMMENT ON FUNCTION segseq_internal.gapless_raise IS 'segseq: raises the last number of a key to at least a value, and returns that number';

CREATE FUNCTION seg_gapless_setval(name text, value bigint, key text DEFAULT '')
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_value bigint;
BEGIN
    PERFORM segseq_internal.gapless_owned(name);
    last_value := segseq_internal.gapless_raise(name, key, value);
    IF last_value > value THEN
        RAISE NOTICE 'key "%" of counter "%" is already past %, and goes on after %', key, name, value, last_value;
    END IF;
END $$;

COMMENT ON FUNCTION seg_gapless_setval IS 'moves a key of a gapless counter forward, so that its next number follows value; it never moves back';

-- The right to update drawn_at stands for the right to draw, and gives no way to move the counter.
CREATE FUNCTION seg_gapless_grant(name text, role text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('GRANT UPDATE (drawn_at) ON %s TO %s', (segseq_internal.store_lock('counter', name)).relation, segseq_internal.store_role(role));
END $$;

COMMENT ON FUNCTION seg_gapless_grant IS 'lets a role draw from one gapless counter';

CREATE FUNCTION seg_gapless_revoke(name text, role text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('REVOKE UPDATE ON %s FROM %s', (segseq_internal.store_lock('counter', name)).relation, segseq_internal.store_role(role));
END $$;

COMMENT ON FUNCTION seg_gapless_revoke IS 'takes back what seg_gapless_grant gave';

CREATE VIEW seg_gapless_counters AS
SELECT name::text, (settings::jsonb ->> 'start')::bigint AS start, owner, relation
FROM segseq_internal.stores
WHERE kind = 'counter';

COMMENT ON VIEW seg_gapless_counters IS 'the gapless counters; each relation holds the last number of every key';
