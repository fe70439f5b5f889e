-- Creating, changing and granting queues.

-- Logical replication carries no sequences, so a subscriber keeps its own in step.
CREATE FUNCTION segseq_queue_replicated()
RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    settings jsonb := TG_ARGV[0];
    numbers regclass;
BEGIN
    IF current_setting('session_replication_role') = 'replica' AND NOT (settings -> 'gapless')::boolean THEN
        numbers := format('seg_queue.%I', settings ->> 'numbers');
        IF NEW.seq > coalesce(pg_sequence_last_value(numbers), -1) THEN
            PERFORM setval(numbers, NEW.seq);
        END IF;
    END IF;
    RETURN NULL;
END $$;

COMMENT ON FUNCTION segseq_queue_replicated IS
    'segseq: moves a queue''s sequence past replicated entries; its argument holds the settings';

-- A null leaves its setting as it is. src/queue/entries.rs reads them.
CREATE FUNCTION segseq_internal.queue_configure(relation regclass, settings jsonb, max_attempts integer, retain interval, notify boolean)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    retain_us numeric := extract(epoch FROM retain) * 1000000;
BEGIN
    PERFORM segseq_internal.store_require('retain', retain_us, retain_us BETWEEN 0 AND 31557600e9, 'between 0 and 1000 years')
    WHERE retain IS NOT NULL;
    settings := settings || jsonb_strip_nulls(jsonb_build_object(
        'max_attempts', max_attempts, 'retain_us', retain_us::bigint, 'notify', notify));
    EXECUTE format($sql$
        CREATE OR REPLACE TRIGGER segseq AFTER INSERT ON %1$s FOR EACH ROW EXECUTE FUNCTION %2$s(%3$L);
        ALTER TABLE %1$s ENABLE REPLICA TRIGGER segseq;
        $sql$, relation, '@extschema@.segseq_queue_replicated', settings);
END $$;

COMMENT ON FUNCTION segseq_internal.queue_configure IS 'segseq: stores the settings of a queue';

-- src/queue/entries.rs relies on these columns and on both indexes.
CREATE FUNCTION seg_queue_create(
    queue text, max_attempts integer DEFAULT NULL, retain interval DEFAULT NULL, gapless boolean DEFAULT true,
    notify boolean DEFAULT false, if_not_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text;
    stem text;
    numbers text;
BEGIN
    PERFORM segseq_internal.store_require('max_attempts', max_attempts, max_attempts >= 1, 'at least 1')
    WHERE max_attempts IS NOT NULL;
    PERFORM segseq_internal.store_require('gapless', gapless), segseq_internal.store_require('notify', notify);
    IF NOT segseq_internal.store_is_new('queue', queue, if_not_exists) THEN
        RETURN;
    END IF;

    relation := format('seg_queue.%I', queue);
    stem := segseq_internal.store_stem('seg_queue', queue);
    numbers := stem || '_numbers';
    EXECUTE format($sql$
        CREATE TABLE %1$s (
            seq       bigint CONSTRAINT %2$I PRIMARY KEY,
            pushed_at timestamptz NOT NULL,
            timeout   timestamptz NOT NULL,
            token     bigint NOT NULL,
            attempts  integer NOT NULL,
            lane      "char" NOT NULL,
            leased    boolean NOT NULL,
            worker    text,
            payload   jsonb NOT NULL
        ) WITH (
            -- Every entry leaves two dead rows, so vacuum early and fast, and always clean the indexes.
            autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
            autovacuum_vacuum_cost_limit = 2000, vacuum_index_cleanup = on,
            -- Truncating would lock out producers and consumers.
            vacuum_truncate = off
        );
        CREATE INDEX %3$I ON %1$s (lane, timeout, seq);
        COMMENT ON TABLE %1$s IS 'segseq: a queue; seg_queue_entries shows the state of each entry';
        COMMENT ON COLUMN %1$s.timeout IS 'when the lease or delay ends; in lane f, when the entry was finished';
        COMMENT ON COLUMN %1$s.token IS 'of the latest claim; 0 before the first';
        COMMENT ON COLUMN %1$s.lane IS 'w: waiting since its push; t: free after timeout; l: last attempt, dead after timeout; f: finished';
        COMMENT ON COLUMN %1$s.leased IS 'whether the token is valid';
        COMMENT ON COLUMN %1$s.worker IS 'who made the latest claim';
        $sql$, relation, stem || '_key', stem || '_lanes');

    -- DROP TABLE on a gapless queue leaves its counter behind.
    IF to_regclass(format('seg_queue.%I', numbers)) IS NOT NULL
        AND NOT EXISTS (SELECT FROM segseq_internal.stores s WHERE strpos(s.settings, numbers) > 0)
    THEN
        EXECUTE format('DROP TABLE seg_queue.%I', numbers);
    END IF;
    IF gapless THEN
        PERFORM segseq_internal.gapless_table('seg_queue', numbers, 0, format('segseq: numbers queue "%s"', queue));
        EXECUTE format('GRANT SELECT ON seg_queue.%I TO PUBLIC', numbers);
    ELSE
        EXECUTE format('CREATE SEQUENCE seg_queue.%1$I MINVALUE 0 OWNED BY %2$s.seq; COMMENT ON SEQUENCE seg_queue.%1$I IS %3$L',
            numbers, relation, format('segseq: numbers queue "%s"', queue));
    END IF;
    PERFORM segseq_internal.queue_configure(relation::regclass,
        jsonb_build_object('gapless', gapless, 'numbers', numbers),
        coalesce(max_attempts, 0), coalesce(retain, '0'), notify);
END $$;

COMMENT ON FUNCTION seg_queue_create IS 'creates a queue: the table of that name in schema seg_queue';

CREATE FUNCTION seg_queue_alter(
    queue text, max_attempts integer DEFAULT NULL, retain interval DEFAULT NULL, notify boolean DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store segseq_internal.stores := segseq_internal.store_of('queue', queue);
BEGIN
    PERFORM segseq_internal.store_require('max_attempts', max_attempts, max_attempts >= 0, 'at least 0')
    WHERE max_attempts IS NOT NULL;
    -- Read the settings again under the lock, or this could undo a concurrent change.
    EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', store.relation);
    store := segseq_internal.store_of('queue', queue);
    PERFORM segseq_internal.queue_configure(store.relation, store.settings::jsonb, max_attempts, retain, notify);
    IF retain IS NOT NULL THEN
        PERFORM @extschema@.seg_queue_trim(queue);
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_alter IS 'changes the given settings of a queue; 0 turns max_attempts or retain off';

CREATE FUNCTION seg_queue_drop(queue text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store segseq_internal.stores := segseq_internal.store_of('queue', queue, if_exists);
BEGIN
    IF store.relation IS NULL THEN
        RAISE NOTICE 'queue "%" does not exist, skipping', queue;
        RETURN;
    END IF;
    EXECUTE format('DROP TABLE %s', store.relation);
    IF (store.settings::jsonb -> 'gapless')::boolean THEN
        EXECUTE format('DROP TABLE IF EXISTS seg_queue.%I', store.settings::jsonb ->> 'numbers');
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_drop IS 'drops a queue with all its entries';

-- Rights on single columns stand for producing and consuming. They are too few to add, finish or
-- renumber an entry with plain SQL.
CREATE FUNCTION segseq_internal.queue_rights(privilege text)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rights text := CASE lower(privilege)
        WHEN 'produce' THEN 'INSERT (payload)'
        WHEN 'consume' THEN 'SELECT, UPDATE (worker)'
        WHEN 'read' THEN 'SELECT'
    END;
BEGIN
    PERFORM segseq_internal.store_require('privilege', privilege, rights IS NOT NULL, 'produce, consume or read');
    RETURN rights;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_rights IS 'segseq: the table rights that stand for a privilege on a queue';

CREATE FUNCTION seg_queue_grant(queue text, role text, privilege text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('role', role);
    EXECUTE format('GRANT %s ON %s TO %I',
        segseq_internal.queue_rights(privilege), (segseq_internal.store_of('queue', queue)).relation, role);
END $$;

COMMENT ON FUNCTION seg_queue_grant IS 'lets a role produce, consume or read on one queue';

CREATE FUNCTION seg_queue_revoke(queue text, role text, privilege text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('role', role);
    EXECUTE format('REVOKE %s ON %s FROM %I',
        segseq_internal.queue_rights(privilege), (segseq_internal.store_of('queue', queue)).relation, role);
END $$;

COMMENT ON FUNCTION seg_queue_revoke IS 'takes back what seg_queue_grant gave';
