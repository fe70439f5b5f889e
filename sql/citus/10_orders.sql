-- Reaching the workers of a Citus cluster.
--
-- Stripes must change on all nodes or on none, but Citus runs arbitrary SQL on its workers only
-- outside the caller's transaction. What it does send inside it, with two-phase commit, is DDL.
-- So an order travels as a function, which an event trigger on each worker calls on arrival.

CREATE FUNCTION segseq_internal.citus_group() RETURNS integer
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'segseq_citus_group';
COMMENT ON FUNCTION segseq_internal.citus_group IS 'segseq internal: 0 on a Citus coordinator, above 0 on a worker, NULL without Citus';

-- Citus refuses to create a function after a parallel query, lest other connections need it.
-- None needs this one, and the last setting turns that refusal off.
-- It lends no rights, and only a superuser can create a LEAKPROOF function.
CREATE FUNCTION segseq_internal.citus_order(statements text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
SET citus.enable_ddl_propagation = on SET citus.enable_metadata_sync = on
SET citus.create_object_propagation = immediate SET citus.enforce_foreign_key_restrictions = off
AS $$
DECLARE
    carrier constant text := format('%s.segseq_order_%s()', segseq_internal.home(), pg_backend_pid());
BEGIN
    EXECUTE format('CREATE FUNCTION %s RETURNS void LANGUAGE plpgsql LEAKPROOF SET session_replication_role = replica AS %L',
                   carrier, format('BEGIN %s; END', statements));
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_dist_object WHERE classid = 'pg_proc'::regclass AND objid = carrier::regprocedure) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot reach the Citus workers', DETAIL = 'Citus did not pass a new function on to them.';
    END IF;
    EXECUTE 'DROP FUNCTION ' || carrier;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_order IS 'segseq internal: runs PL/pgSQL statements on every Citus worker, in this transaction';

-- Citus recreates users' functions on a new worker as a superuser. Only a superuser can make one
-- LEAKPROOF, so nobody else can pass theirs off as an order.
CREATE FUNCTION segseq_internal.citus_obey() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    carrier regprocedure;
BEGIN
    SELECT p.oid INTO carrier
    FROM pg_event_trigger_ddl_commands() c JOIN pg_proc p ON p.tableoid = c.classid AND p.oid = c.objid
    WHERE p.proleakproof AND starts_with(p.proname, 'segseq_order_');
    IF FOUND THEN
        IF segseq_internal.citus_group() > 0 THEN
            EXECUTE format('SELECT %s', carrier);
        END IF;
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_obey IS 'segseq internal: carries out, on a Citus worker, an order of the coordinator';

CREATE FUNCTION segseq_internal.citus_ask(query text)
RETURNS TABLE (groupid integer, worker text, answer text, error text)
LANGUAGE plpgsql STRICT ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT n.groupid, format('%s:%s', n.nodename, n.nodeport),
           CASE WHEN r.success THEN nullif(r.result, '') END, CASE WHEN NOT r.success THEN r.result END
    FROM run_command_on_workers(query) r JOIN pg_catalog.pg_dist_node n USING (nodename, nodeport)
    WHERE n.groupid <> 0;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_ask IS 'segseq internal: asks every active Citus worker for one value, outside this transaction';

CREATE FUNCTION segseq_internal.citus_answers(name text, query text) RETURNS TABLE (groupid integer, worker text, answer text)
LANGUAGE plpgsql STRICT ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    error   text;
    reasons text[];
BEGIN
    FOR groupid, worker, answer, error IN SELECT * FROM segseq_internal.citus_ask(query) LOOP
        IF error IS NOT NULL THEN
            reasons := reasons || format('Worker %s: %s', worker, error);
        END IF;
        RETURN NEXT;
    END LOOP;
    IF reasons IS NOT NULL THEN
        RAISE connection_failure USING
            MESSAGE = format('not every Citus worker answered for sequence "%s"', name), DETAIL = array_to_string(reasons, E'\n');
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.citus_answers IS 'segseq internal: segseq_internal.citus_ask, which fails unless every worker answers';
