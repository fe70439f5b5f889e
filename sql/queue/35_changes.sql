-- Changing, dropping and granting queues.

CREATE FUNCTION segseq_internal.queue_apply_max_attempts(queue text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_queue_apply_max_attempts';

COMMENT ON FUNCTION segseq_internal.queue_apply_max_attempts IS 'segseq: has the max_attempts of a queue bind the entries that it holds already';

CREATE FUNCTION segseq_internal.queue_change(queue text, max_attempts integer, retain interval, notify boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store record := segseq_internal.store_lock('queue', queue);
    settings jsonb;
BEGIN
    PERFORM segseq_internal.store_require('max_attempts', max_attempts, max_attempts >= 0, 'at least 0')
    WHERE max_attempts IS NOT NULL;
    settings := segseq_internal.queue_settings(store.settings, max_attempts, retain, notify);
    -- An owner's call that changes nothing holds up no producer or consumer.
    IF settings <> store.settings OR NOT has_table_privilege(store.relation, 'TRIGGER') THEN
        EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', store.relation);
        PERFORM segseq_internal.queue_configure(store.relation, settings);
    END IF;
    IF retain = '0' AND (settings ? 'log' OR segseq_internal.queue_inspect(queue, 'slowest') IS NOT NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot turn off retain of queue "%s"', queue),
            DETAIL = CASE WHEN settings ? 'log' THEN 'It is a log.' ELSE 'Its readers would miss entries.' END,
            HINT = CASE WHEN settings ? 'log' THEN 'Choose a short retain instead.' ELSE 'Remove them with seg_queue_unsubscribe first.' END;
    END IF;
    PERFORM segseq_internal.queue_add_tables(queue);
    RETURN settings -> 'max_attempts' <> store.settings -> 'max_attempts';
END $$;

COMMENT ON FUNCTION segseq_internal.queue_change IS 'segseq: stores the settings of seg_queue_alter, and says whether max_attempts has changed';

-- It sets no search_path, as that would reach the triggers on the queue.
CREATE FUNCTION seg_queue_alter(
    queue text, max_attempts integer DEFAULT NULL, retain interval DEFAULT NULL, notify boolean DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF segseq_internal.queue_change(queue, max_attempts, retain, notify) THEN
        PERFORM segseq_internal.queue_apply_max_attempts(queue);
    END IF;
    IF retain IS NOT NULL THEN
        PERFORM @extschema@.seg_queue_trim(queue);
    END IF;
END $$;

COMMENT ON FUNCTION seg_queue_alter IS 'changes the given settings of a queue; 0 turns max_attempts or retain off';

CREATE FUNCTION seg_queue_drop(queue text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    store record := segseq_internal.store_lock('queue', queue, if_exists);
BEGIN
    IF store.relation IS NULL THEN
        RAISE NOTICE 'queue "%" does not exist, skipping', left(queue, 100);
        RETURN;
    END IF;
    -- The queue comes first, as for all who use it. Its sequence, if it has one, goes with it.
    EXECUTE 'DROP TABLE ' || concat_ws(', ', store.relation, (
        SELECT string_agg(part::text, ', ') FROM segseq_internal.queue_parts(store.relation, store.settings)
        WHERE role <> 'numbers' OR (store.settings -> 'gapless')::boolean));
END $$;

COMMENT ON FUNCTION seg_queue_drop IS 'drops a queue with all its entries, errors and readers';

-- Rights on single columns stand for producing and consuming. They are too few to add, finish or
-- renumber an entry with plain SQL.
CREATE FUNCTION segseq_internal.queue_set_rights(template text, queue text, role text, privilege text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee text := segseq_internal.store_role(role);
    rights text := CASE lower(privilege)
        WHEN 'produce' THEN 'INSERT (payload)'
        WHEN 'consume' THEN 'SELECT, UPDATE (worker)'
        WHEN 'read' THEN 'SELECT'
    END;
    store record;
    part regclass;
BEGIN
    PERFORM segseq_internal.store_require('privilege', privilege, rights IS NOT NULL, 'produce, consume or read');
    store := segseq_internal.store_lock('queue', queue);
    EXECUTE format(template, rights, store.relation, grantee);
    -- So that a role that may read the queue can dump all of it. Every role may read a queue's counter.
    FOR part IN
        SELECT p.part FROM segseq_internal.queue_parts(store.relation, store.settings) p
        WHERE starts_with(rights, 'SELECT') AND has_table_privilege(p.part, 'SELECT WITH GRANT OPTION')
          AND NOT (p.role = 'numbers' AND (store.settings -> 'gapless')::boolean)
    LOOP
        EXECUTE format(template, 'SELECT', part, grantee);
    END LOOP;
END $$;

COMMENT ON FUNCTION segseq_internal.queue_set_rights IS 'segseq: grants or revokes the table rights that stand for a privilege on a queue';

CREATE FUNCTION seg_queue_grant(queue text, role text, privilege text)
RETURNS void LANGUAGE sql
RETURN segseq_internal.queue_set_rights('GRANT %s ON %s TO %s', queue, role, privilege);

COMMENT ON FUNCTION seg_queue_grant IS 'lets a role produce, consume or read on one queue';

CREATE FUNCTION seg_queue_revoke(queue text, role text, privilege text)
RETURNS void LANGUAGE sql
RETURN segseq_internal.queue_set_rights('REVOKE %s ON %s FROM %s', queue, role, privilege);

COMMENT ON FUNCTION seg_queue_revoke IS 'takes back what seg_queue_grant gave';
