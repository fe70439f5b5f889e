-- Keeps a layout's name meaning one thing for as long as a sequence uses it.

-- It runs as the owner, because a role that manages layouts need not see increment_config.
CREATE FUNCTION segseq_internal.layout_guard() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    refusal text := format('cannot %s layout "%s"',
        CASE TG_OP WHEN 'INSERT' THEN 'create' WHEN 'UPDATE' THEN 'change' ELSE 'drop' END,
        coalesce(OLD.name, NEW.name));
    sequence_name text;
BEGIN
    IF TG_RELID <> '@extschema@.seg_layouts'::regclass THEN
        RAISE 'function segseq_internal.layout_guard() may only be a trigger of seg_layouts' USING ERRCODE = '39P01';
    ELSIF TG_OP = 'TRUNCATE' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot truncate seg_layouts', DETAIL = 'It holds the built-in layouts.';
    END IF;
    IF (NEW.name, NEW.spec, NEW.built_in) = (OLD.name, OLD.spec, OLD.built_in) THEN
        RETURN NEW;
    END IF;
    IF OLD.built_in OR NEW.built_in THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = refusal, DETAIL = 'Built-in layouts belong to the extension.';
    END IF;

    IF TG_OP <> 'INSERT' THEN
        IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = refusal,
                DETAIL = 'This transaction cannot see sequences that were created after it began.',
                HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED.';
        END IF;
        -- Waits for the transactions that have read the layout to give it to a sequence.
        LOCK TABLE @extschema@.seg_layouts IN ACCESS EXCLUSIVE MODE;
        SELECT min(table_name) INTO sequence_name
        FROM @extschema@.increment_config WHERE layout = OLD.name AND layout_spec = OLD.spec;
        IF sequence_name IS NOT NULL THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = refusal, DETAIL = format('Sequence "%s" uses it.', sequence_name);
        END IF;
    END IF;

    -- A restore may load a sequence before its layout.
    SELECT min(table_name) INTO sequence_name
    FROM @extschema@.increment_config WHERE layout = NEW.name AND layout_spec <> NEW.spec;
    IF sequence_name IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = refusal,
            DETAIL = format('Sequence "%s" uses a different layout of that name.', sequence_name);
    END IF;
    RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END
$$;

REVOKE EXECUTE ON FUNCTION segseq_internal.layout_guard() FROM PUBLIC;
COMMENT ON FUNCTION segseq_internal.layout_guard() IS 'segseq internal: refuses to change or drop a layout that is built in or in use';

CREATE TRIGGER segseq_guard BEFORE INSERT OR UPDATE OR DELETE ON seg_layouts
FOR EACH ROW EXECUTE FUNCTION segseq_internal.layout_guard();
COMMENT ON TRIGGER segseq_guard ON seg_layouts IS 'segseq: keeps the layouts that are built in or in use';
CREATE TRIGGER segseq_guard_truncate BEFORE TRUNCATE ON seg_layouts
FOR EACH STATEMENT EXECUTE FUNCTION segseq_internal.layout_guard();
COMMENT ON TRIGGER segseq_guard_truncate ON seg_layouts IS 'segseq: keeps the built-in layouts';

CREATE FUNCTION segseq_internal.layout_changed() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_layout_changed';

COMMENT ON FUNCTION segseq_internal.layout_changed() IS 'segseq internal: has every backend read its layouts again';

CREATE TRIGGER segseq_changed AFTER INSERT OR UPDATE OR DELETE ON seg_layouts
FOR EACH ROW EXECUTE FUNCTION segseq_internal.layout_changed();
ALTER TABLE seg_layouts ENABLE ALWAYS TRIGGER segseq_changed;
COMMENT ON TRIGGER segseq_changed ON seg_layouts IS 'segseq: has every connection see a change';
