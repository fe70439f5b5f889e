-- Creating queues.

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
CREATE FUNCTION segseq_internal.queue_settings(settings jsonb, max_attempts integer, retain interval, notify boolean)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    retain_us numeric := extract(epoch FROM retain) * 1000000;
BEGIN
    PERFORM segseq_internal.store_require('retain', retain_us, retain_us BETWEEN 0 AND 31557600e9, 'between 0 and 1000 years')
    WHERE retain IS NOT NULL;
    RETURN settings || jsonb_strip_nulls(jsonb_build_object(
        'max_attempts', max_attempts, 'retain_us', retain_us::bigint, 'notify', notify));
END $$;

COMMENT ON FUNCTION segseq_internal.queue_settings IS 'segseq: the settings of a queue, with the given ones changed';

CREATE FUNCTION segseq_internal.queue_configure(relation regclass, settings jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format($sql$
        CREATE OR REPLACE TRIGGER segseq AFTER INSERT ON %1$s FOR EACH ROW EXECUTE FUNCTION %2$s(%3$L);
        ALTER TABLE %1$s ENABLE REPLICA TRIGGER segseq;
        $sql$, relation, '@extschema@.segseq_queue_replicated', settings);
END $$;

COMMENT ON FUNCTION segseq_internal.queue_configure IS 'segseq: stores the settings of a queue';

-- The queue's owner writes the settings, so a relation of another owner is not taken for the queue's.
CREATE FUNCTION segseq_internal.queue_parts(relation regclass, settings jsonb)
RETURNS TABLE (role text, part regclass) LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT role, part
    FROM unnest('{numbers, errors, readers}'::text[]) role,
         to_regclass(format('seg_queue.%I', left(settings ->> 'numbers', -length('numbers')) || role)) part
    WHERE part IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_class q, pg_class p WHERE q.oid = relation AND p.oid = part AND q.relowner <> p.relowner)
$$;

COMMENT ON FUNCTION segseq_internal.queue_parts IS 'segseq: the tables, or the sequence, that lie beside a queue and serve it';

-- A queue of 0.1.0 lacks these tables until a consumer first needs one, and a consumer may not create
-- tables. This runs no code of the queue's owner. src/queue/{failures,readers}.rs rely on the columns.
CREATE FUNCTION segseq_internal.queue_add_tables(queue text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store record := segseq_internal.store_of('queue', queue);
    wanted record;
    statement text;
BEGIN
    FOR wanted IN
        SELECT format('seg_queue.%I', name) AS relation, name || '_key' AS key, role, columns
        FROM (VALUES
            ('errors', 'seq bigint CONSTRAINT %I PRIMARY KEY, error text NOT NULL, failed_at timestamptz NOT NULL'),
            ('readers', 'reader text COLLATE "C" CONSTRAINT %I PRIMARY KEY, position bigint NOT NULL, read_at timestamptz, '
                        'subscribed_at timestamptz NOT NULL')) tables (role, columns),
             concat(left(store.settings ->> 'numbers', -length('numbers')), role) name
        WHERE role = 'errors' OR (store.settings -> 'gapless')::boolean
    LOOP
        CONTINUE WHEN to_regclass(wanted.relation) IS NOT NULL;
        PERFORM pg_advisory_xact_lock(hashtextextended(wanted.relation COLLATE "C", 0)), segseq_internal.store_of('queue', queue);
        CONTINUE WHEN to_regclass(wanted.relation) IS NOT NULL;
        IF NOT EXISTS (SELECT FROM pg_class WHERE oid = store.relation) THEN
            RAISE serialization_failure USING MESSAGE = format('queue "%s" was created after this transaction began', queue);
        END IF;
        EXECUTE format('CREATE TABLE %1$s (%2$s) WITH (vacuum_truncate = off); ALTER TABLE %1$s OWNER TO %3$s; COMMENT ON TABLE %1$s IS %4$L',
            wanted.relation, format(wanted.columns, wanted.key), (SELECT relowner::regrole FROM pg_class WHERE oid = store.relation),
            format('segseq: the %s of queue "%s"', wanted.role, queue));
        -- Whoever can dump the queue can dump this too. The definer's default privileges do not apply.
        FOR statement IN
            SELECT format(CASE c.oid WHEN store.relation THEN 'GRANT SELECT ON %s TO %s' ELSE 'REVOKE ALL ON %s FROM %s' END,
                wanted.relation, coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC'))
            FROM pg_class c, aclexplode(c.relacl) a
            WHERE c.oid IN (store.relation, wanted.relation::regclass) AND a.grantee <> c.relowner
              AND (c.oid <> store.relation OR a.privilege_type = 'SELECT')
            ORDER BY c.oid = store.relation
        LOOP
            EXECUTE statement;
        END LOOP;
    END LOOP;
END $$;

GRANT EXECUTE ON FUNCTION segseq_internal.queue_add_tables TO PUBLIC;
COMMENT ON FUNCTION segseq_internal.queue_add_tables IS 'segseq: gives a queue the tables for its errors and its readers, if it lacks them';

-- src/queue/entries.rs relies on these columns and on both indexes.
CREATE FUNCTION seg_queue_create(
    queue text, max_attempts integer DEFAULT NULL, retain interval DEFAULT NULL, gapless boolean DEFAULT true,
    notify boolean DEFAULT false, if_not_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text;
    stem text;
    numbers text;
    leftover regclass;
BEGIN
    PERFORM segseq_internal.store_require('max_attempts', max_attempts, max_attempts >= 1, 'at least 1')
    WHERE max_attempts IS NOT NULL;
    PERFORM segseq_internal.store_require('gapless', gapless), segseq_internal.store_require('notify', notify);
    IF NOT segseq_internal.store_is_new('queue', queue, if_not_exists) THEN
        PERFORM segseq_internal.queue_add_tables(queue);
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
        COMMENT ON COLUMN %1$s.lane IS 'w: waiting since its push; t: free after timeout; l: last attempt, dead after timeout; f: finished, or in a log';
        COMMENT ON COLUMN %1$s.leased IS 'whether the token is valid';
        COMMENT ON COLUMN %1$s.worker IS 'who made the latest claim';
        $sql$, relation, stem || '_key', stem || '_lanes');

    -- DROP TABLE on a queue leaves the tables beside it behind.
    FOR leftover IN SELECT to_regclass(format('seg_queue.%I', stem || role)) FROM unnest('{_numbers, _errors, _readers}'::text[]) role LOOP
        CONTINUE WHEN leftover IS NULL;
        EXIT WHEN EXISTS (SELECT FROM segseq_internal.stores s WHERE strpos(s.settings, numbers) > 0);
        EXECUTE format('DROP TABLE %s', leftover);
    END LOOP;
    IF gapless THEN
        PERFORM segseq_internal.gapless_table('seg_queue', numbers, 0, format('segseq: numbers queue "%s"', queue));
        EXECUTE format('GRANT SELECT ON seg_queue.%I TO PUBLIC', numbers);
    ELSE
        EXECUTE format('CREATE SEQUENCE seg_queue.%1$I MINVALUE 0 OWNED BY %2$s.seq; COMMENT ON SEQUENCE seg_queue.%1$I IS %3$L',
            numbers, relation, format('segseq: numbers queue "%s"', queue));
    END IF;
    PERFORM segseq_internal.queue_configure(relation::regclass, segseq_internal.queue_settings(
        jsonb_build_object('gapless', gapless, 'numbers', numbers), coalesce(max_attempts, 0), coalesce(retain, '0'), notify));
    PERFORM segseq_internal.queue_add_tables(queue);
END $$;

COMMENT ON FUNCTION seg_queue_create IS 'creates a queue: the table of that name in schema seg_queue';

CREATE FUNCTION seg_queue_create_log(queue text, retain interval, if_not_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segseq_internal.store_require('retain', retain, retain >= '1 microsecond', 'positive');
    IF segseq_internal.store_is_new('queue', queue, if_not_exists) THEN
        PERFORM @extschema@.seg_queue_create(queue, retain => retain);
        PERFORM segseq_internal.queue_configure(relation, settings || '{"log": true}') FROM segseq_internal.store_of('queue', queue);
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_create_log IS 'creates a log: a gapless queue that is only read, and keeps each entry for retain and until every reader has passed it';
