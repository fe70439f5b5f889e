-- The max_value that attaching sets for a narrow column, and lifting it when the column is widened.

CREATE FUNCTION segseq_internal.lower_limit(config increment_config, fits bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    earlier constant jsonb := segseq_internal.noted(config.table_name, 'limit');
BEGIN
    UPDATE @extschema@.increment_config SET max_value = fits WHERE table_name = config.table_name AND max_value > fits;
    INSERT INTO segseq_internal.notes VALUES (config.table_name, 'limit', '', jsonb_build_object('to', fits,
        'from', CASE WHEN (earlier -> 'to')::bigint = config.max_value THEN (earlier -> 'from')::bigint ELSE config.max_value END));
END
$$;
COMMENT ON FUNCTION segseq_internal.lower_limit IS 'segseq internal: lowers max_value to what a column holds, and notes what it was';

-- Like a refill, this writes as the owner of increment_config and fires no ordinary trigger, so that
-- the authors of triggers gain no rights. That includes the trigger that Citus workers follow.
CREATE FUNCTION segseq_internal.raise_limit(name text, old_limit bigint, new_limit bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    firing constant text := current_setting('session_replication_role');
    raised boolean;
BEGIN
    PERFORM set_config('session_replication_role', 'replica', true);
    raised := segseq_internal.query_as_owner('@extschema@.increment_config', format(
        'UPDATE @extschema@.increment_config SET max_value = %s WHERE table_name = %L AND max_value = %s RETURNING 1',
        new_limit, name, old_limit)) IS NOT NULL;
    PERFORM set_config('session_replication_role', firing, true);
    PERFORM segseq_internal.citus_send(name, c) FROM @extschema@.increment_config c
    WHERE raised AND c.table_name = name AND c.citus_groups IS NOT NULL AND segseq_internal.citus_group() = 0;
    RETURN raised;
END
$$;
COMMENT ON FUNCTION segseq_internal.raise_limit IS 'segseq internal: changes max_value if it is still the old limit';

-- The owner of a table may have no right on increment_config. This only undoes what attaching did, so
-- anybody may call it.
CREATE FUNCTION segseq_internal.lift_limits(relation regclass, before_rewrite boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    limited record;
    fits    bigint;
    tables  bigint;
BEGIN
    FOR limited IN
        SELECT DISTINCT drawn.name, (lowered -> 'to')::bigint AS now, (lowered -> 'from')::bigint AS before
        FROM pg_attribute a, LATERAL (
            SELECT name FROM segseq_internal.calls_in(segseq_internal.default_of(a.attrelid, a.attname))
            UNION
            SELECT name FROM segseq_internal.triggers t WHERE t.relation = a.attrelid AND t.column_name = a.attname
        ) drawn, segseq_internal.noted(drawn.name, 'limit') lowered
        WHERE a.attrelid = lift_limits.relation AND a.attnum > 0 AND segseq_internal.column_limit(a.attrelid, a.attname) > (lowered -> 'to')::bigint
    LOOP
        SELECT least(min(segseq_internal.column_limit(c.relation, c.column_name)), limited.before),
               count(*) FILTER (WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.relation))
        INTO fits, tables FROM segseq_internal.drawing_columns(limited.name) c;
        CONTINUE WHEN fits <= limited.now;
        -- A rewrite can take hours, and the locked row would stop the refills of the other tables.
        IF before_rewrite AND tables > 1 THEN
            INSERT INTO segseq_internal.notes VALUES (limited.name, 'widened', relation::oid, '{}');
            CONTINUE;
        END IF;
        -- If max_value is no longer what attaching set, a user has chosen it.
        CONTINUE WHEN NOT segseq_internal.raise_limit(limited.name, limited.now, fits);
        INSERT INTO segseq_internal.notes
        VALUES (limited.name, 'limit', '', CASE WHEN fits < limited.before THEN jsonb_build_object('to', fits, 'from', limited.before) END);
        RAISE NOTICE 'sequence "%" now goes on to %', limited.name, fits;
    END LOOP;
END
$$;
COMMENT ON FUNCTION segseq_internal.lift_limits IS 'segseq internal: raises the max_value that attaching set, once all the columns hold more';
GRANT EXECUTE ON FUNCTION segseq_internal.lift_limits TO PUBLIC;

CREATE FUNCTION segseq_internal.lift_at_commit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM segseq_internal.notes WHERE (name, kind, place) = (NEW.name, NEW.kind, NEW.place);
    PERFORM segseq_internal.lift_limits(NEW.place::oid);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION segseq_internal.lift_at_commit IS 'segseq internal: lifts a limit once the transaction that widened its last column commits';
REVOKE ALL ON FUNCTION segseq_internal.lift_at_commit FROM PUBLIC;

CREATE CONSTRAINT TRIGGER segseq_lift AFTER INSERT ON segseq_internal.notes DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.kind = 'widened') EXECUTE FUNCTION segseq_internal.lift_at_commit();
COMMENT ON TRIGGER segseq_lift ON segseq_internal.notes IS 'segseq: lifts the limit of a sequence with several tables at the commit';

-- A change to a wider integer type always rewrites the table, so other statements pay nothing for this.
CREATE FUNCTION segseq_internal.lift_on_rewrite() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation constant oid := pg_event_trigger_table_rewrite_oid();
BEGIN
    IF EXISTS (SELECT FROM pg_attrdef WHERE adrelid = relation AND pg_get_expr(adbin, adrelid) LIKE '%seg_nextval%')
        OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgfoid::regproc::text LIKE '%segseq_assign_id%')
    THEN
        PERFORM segseq_internal.lift_limits(relation, before_rewrite => true);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.lift_on_rewrite IS 'segseq internal: passes a table that draws, and is about to be rewritten, to lift_limits';

CREATE EVENT TRIGGER segseq_lift_limits ON table_rewrite EXECUTE FUNCTION segseq_internal.lift_on_rewrite();
ALTER EVENT TRIGGER segseq_lift_limits ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_lift_limits IS 'segseq: lets a sequence go on past the limit of a column that is widened';
