-- Locking users' tables, and seeing all that they hold.

-- Taking the locks one by one would make the application's transactions the victims of deadlocks.
-- So each attempt gives up before anyone who waits for it looks for a deadlock, and lets go.
CREATE FUNCTION segseq_internal.lock_relations(relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lock_timeout constant text := current_setting('lock_timeout');
    patience constant interval := coalesce(nullif(lock_timeout::interval, '0'), '30 s');
    budget   constant interval := least(current_setting('deadlock_timeout')::interval / 2, patience, '500 ms');
    give_up  constant timestamptz := clock_timestamp() + patience;
    deadline timestamptz;
    left_ms  integer;
    next     record;
    late     oid[] := '{}';
BEGIN
    LOOP
        deadline := clock_timestamp() + budget;
        BEGIN
            -- Parents before children and tables before sequences, as an insert takes them.
            FOR next IN
                SELECT oid::regclass AS relation, relkind FROM pg_class
                WHERE oid = ANY (relations::oid[]) ORDER BY cardinality(late) - array_position(late, oid) NULLS FIRST, relkind = 'S', relispartition, oid
            LOOP
                left_ms := extract(epoch FROM deadline - clock_timestamp()) * 1000;
                PERFORM set_config('lock_timeout', greatest(left_ms, 1)::text, true);
                BEGIN
                    IF next.relkind IN ('r', 'p') THEN
                        EXECUTE format('LOCK TABLE ONLY %s%s', next.relation, CASE WHEN left_ms < 1 THEN ' NOWAIT' END);
                    ELSE
                        -- LOCK refuses sequences and foreign tables. Naming the present owner changes nothing, under
                        -- the same lock. Asking for the size first waits out a change of owner that is under way.
                        PERFORM pg_relation_size(next.relation);
                        EXECUTE format('ALTER TABLE %s OWNER TO %s', next.relation, (SELECT relowner::regrole FROM pg_class WHERE oid = next.relation));
                    END IF;
                EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
                    -- A transaction that holds one of the rest and waits for one of ours shows in which
                    -- order the application takes them. The next attempt takes that one last.
                    late := ARRAY(
                        SELECT DISTINCT w.relation FROM pg_locks w JOIN pg_locks h USING (pid, database)
                        WHERE NOT w.granted AND h.granted AND w.relation = ANY (relations::oid[]) AND h.relation = ANY (relations::oid[])
                          AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) || late;
                    RAISE;
                END;
            END LOOP;
            PERFORM set_config('lock_timeout', lock_timeout, true);
            RETURN;
        -- A relation that is dropped meanwhile has no name, or only a number. The next attempt leaves it out.
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR undefined_table OR invalid_schema_name OR syntax_error THEN
            IF clock_timestamp() >= give_up THEN
                RAISE lock_not_available USING
                    MESSAGE = format('could not lock %s', next.relation),
                    DETAIL = coalesce((
                        SELECT 'It is in use by process ' || segseq_internal.list(array_agg(DISTINCT pid::text)) || '.'
                        FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
                        WHERE l.relation = next.relation AND granted AND pid <> pg_backend_pid()),
                        'Other transactions kept using it.'),
                    HINT = 'Try again after long transactions have ended, or raise lock_timeout.';
            END IF;
        END;
        PERFORM pg_sleep_for(budget * (0.1 + random() / 2));
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.lock_relations IS 'segseq internal: locks tables and sequences exclusively, without causing a deadlock';

CREATE FUNCTION segseq_internal.require_read_committed(function_name text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s must run in a READ COMMITTED transaction', function_name),
            DETAIL = 'This transaction cannot see what was committed after it began.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.require_read_committed IS 'segseq internal: fails unless each query sees all committed rows';
