-- The workers' rows of a distributed sequence follow the coordinator's.

CREATE FUNCTION segseq_citus_state(name text) RETURNS jsonb
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.citus_listen();
    SELECT jsonb_build_object(
        'own_group', segseq_internal.citus_group(),
        'obeys', e.evtenabled IN ('O', 'A') AND current_setting('event_triggers', true) IS DISTINCT FROM 'off',
        'mark', segseq_internal.mark_after_skip(c),
        'groups', c.citus_groups)
    FROM pg_event_trigger e LEFT JOIN @extschema@.increment_config c ON c.table_name = name
    WHERE e.evtname = 'segseq_citus_obey'
$$;
COMMENT ON FUNCTION segseq_citus_state IS 'segseq internal: readies a Citus worker for orders, and tells what seg_distribute needs to know of it';

CREATE FUNCTION segseq_internal.citus_row_sql(config increment_config) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('jsonb_populate_record(NULL::%s.increment_config, %L)', segseq_internal.home(), to_jsonb(config))
$$;
COMMENT ON FUNCTION segseq_internal.citus_row_sql IS 'segseq internal: a row as an SQL expression';

-- The row arrives as a restored one does: its settings win, and the greater mark stays.
CREATE FUNCTION segseq_internal.citus_copy(config increment_config) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Drawing freezes these two, and only this node knows whether it has drawn.
    UPDATE @extschema@.increment_config SET routable = config.routable, table_total = config.table_total
    WHERE table_name = config.table_name;
    INSERT INTO @extschema@.increment_config SELECT (config).*;
$$;
COMMENT ON FUNCTION segseq_internal.citus_copy IS 'segseq internal: gives a Citus worker the coordinator''s row';

CREATE FUNCTION segseq_citus_follow(old_name text, config increment_config) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    groups integer[];
BEGIN
    SELECT citus_groups INTO groups FROM @extschema@.increment_config WHERE table_name = old_name FOR UPDATE;
    IF groups <> config.citus_groups THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence "%s" has other stripes on a Citus worker', old_name),
            HINT = format('Run SELECT seg_distribute(%L) on the coordinator.', old_name);
    -- Only seg_distribute may let a worker begin to draw.
    ELSIF groups IS NOT NULL THEN
        UPDATE @extschema@.increment_config SET table_name = config.table_name
        WHERE table_name = old_name AND old_name <> config.table_name;
        PERFORM segseq_internal.citus_copy(config);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_citus_follow IS 'segseq internal: repeats on a Citus worker a change of the coordinator''s row';

CREATE FUNCTION segseq_internal.citus_send(old_name text, config increment_config) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.citus_order(format(
        'PERFORM %s.segseq_citus_follow(%L, %s)', segseq_internal.home(), old_name, segseq_internal.citus_row_sql(config)))
$$;
COMMENT ON FUNCTION segseq_internal.citus_send IS 'segseq internal: has every Citus worker follow the coordinator''s row';

CREATE FUNCTION segseq_internal.citus_lead() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home constant text := segseq_internal.home();
BEGIN
    IF TG_RELID <> (home || '.increment_config')::regclass THEN
        RAISE 'function segseq_internal.citus_lead() may only be a trigger of increment_config' USING ERRCODE = '39P01';
    ELSIF segseq_internal.citus_group() IS DISTINCT FROM 0 THEN
        RETURN NULL;
    ELSIF TG_OP = 'UPDATE' THEN
        IF NEW.servers IS NOT NULL OR NEW.node_total <> cardinality(NEW.citus_groups) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('cannot make this change to sequence "%s"', OLD.table_name),
                DETAIL = 'It is distributed, so seg_distribute() sets its stripes, and it takes no ranges from servers.';
        END IF;
        PERFORM segseq_internal.citus_send(OLD.table_name, NEW);
        IF NEW.first_value IS DISTINCT FROM OLD.first_value THEN
            PERFORM segseq_internal.citus_set_first_value(NEW.table_name, NEW.first_value);
        ELSIF NEW.first_value IS NULL AND NEW.table_name = OLD.table_name THEN
            PERFORM segseq_internal.citus_share_first_value(NEW);
        END IF;
    ELSIF TG_OP = 'DELETE' THEN
        PERFORM segseq_internal.citus_order(format('DELETE FROM %s.increment_config WHERE table_name = %L', home, OLD.table_name));
    ELSIF EXISTS (SELECT FROM @extschema@.increment_config WHERE citus_groups IS NOT NULL) THEN
        PERFORM segseq_internal.citus_order(format('DELETE FROM %s.increment_config', home));
    END IF;
    RETURN NULL;
END
$$;
REVOKE EXECUTE ON FUNCTION segseq_internal.citus_lead FROM PUBLIC;
COMMENT ON FUNCTION segseq_internal.citus_lead IS 'segseq internal: passes a change of a distributed sequence on to the Citus workers';

CREATE TRIGGER segseq_citus_change AFTER UPDATE OR DELETE ON increment_config
FOR EACH ROW WHEN (OLD.citus_groups IS NOT NULL) EXECUTE FUNCTION segseq_internal.citus_lead();
COMMENT ON TRIGGER segseq_citus_change ON increment_config IS 'segseq: has the Citus workers follow a change';

CREATE TRIGGER segseq_citus_truncate BEFORE TRUNCATE ON increment_config
FOR EACH STATEMENT EXECUTE FUNCTION segseq_internal.citus_lead();
COMMENT ON TRIGGER segseq_citus_truncate ON increment_config IS 'segseq: has the Citus workers follow a TRUNCATE';

CREATE FUNCTION segseq_citus_advance(name text, value bigint, is_written boolean) RETURNS void
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    move constant text := format(
        'pg_catalog.max(%1$s.segseq_advance_here(table_name, %2$s)) FROM %1$s.increment_config '
        'WHERE table_name = %3$L AND citus_groups IS NOT NULL',
        segseq_internal.home(), value, name);
BEGIN
    -- A transaction that has written the row holds it on the workers too, so only it can move them.
    IF is_written THEN
        PERFORM segseq_internal.citus_order('PERFORM ' || move);
    ELSE
        PERFORM segseq_internal.citus_answers(name, 'SELECT ' || move);
    END IF;
    PERFORM segseq_internal.citus_share_first_value(c) FROM @extschema@.increment_config c WHERE c.table_name = name;
END
$$;
COMMENT ON FUNCTION segseq_citus_advance IS 'segseq internal: moves a sequence past a value on every Citus worker';
