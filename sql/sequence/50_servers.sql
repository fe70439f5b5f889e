-- Between a database and its ticket servers.

CREATE FUNCTION segseq_internal.ticket(name text, ask text) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_ticket';
COMMENT ON FUNCTION segseq_internal.ticket IS 'segseq internal: segseq_ticket, without the note that keeps seg_detach from repeating the range';

CREATE FUNCTION segseq_ticket(name text, ask text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    answer constant text := segseq_internal.ticket(name, ask);
BEGIN
    IF answer::json ->> 'range' IS NOT NULL AND segseq_internal.noted(name, 'granted') IS NULL THEN
        INSERT INTO segseq_internal.notes VALUES (name, 'granted', '', '{}');
    END IF;
    RETURN answer;
END
$$;
COMMENT ON FUNCTION segseq_ticket IS 'segseq internal: grants a range to another database; the request and the answer are JSON';

CREATE FUNCTION segseq_internal.probe(name text)
RETURNS TABLE (
    server text, node integer, nodes integer, width integer, table_total integer, mark bigint, max_value bigint,
    error text, error_code text)
LANGUAGE c ROWS 2 AS 'MODULE_PATHNAME', 'segseq_probe';
COMMENT ON FUNCTION segseq_internal.probe IS 'segseq internal: asks each server of a sequence for its settings now';

CREATE FUNCTION segseq_internal.probe_servers()
RETURNS TABLE (
    name text, server text, node integer, nodes integer, width integer, table_total integer, mark bigint, max_value bigint,
    error text, error_code text)
LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_probe_all';
COMMENT ON FUNCTION segseq_internal.probe_servers IS 'segseq internal: asks the servers of every sequence for their settings now';

CREATE FUNCTION segseq_internal.servers_seen(name text) RETURNS TABLE (server text, asked_at timestamptz, error text)
LANGUAGE c ROWS 2 AS 'MODULE_PATHNAME', 'segseq_servers_seen';
COMMENT ON FUNCTION segseq_internal.servers_seen IS 'segseq internal: how each server of a sequence fared when it was last asked';

CREATE FUNCTION segseq_internal.server_health(name text) RETURNS jsonb
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object(
        'server', server,
        'state', CASE WHEN asked_at IS NULL THEN 'unknown' WHEN error IS NULL THEN 'up' ELSE 'down' END,
        'asked_at', asked_at,
        'error', error))
    FROM segseq_internal.servers_seen($1)
$$;
COMMENT ON FUNCTION segseq_internal.server_health IS 'segseq internal: segseq_internal.servers_seen as JSON; NULL for a sequence without servers';
