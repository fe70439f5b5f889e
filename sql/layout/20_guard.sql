-- Keeps a layout's name meaning one thing for as long as a sequence uses it.

-- Only the guard may call this, as it tells the name of a sequence.
CREATE FUNCTION segseq_internal.layout_user(layout text, spec text, same boolean) RETURNS text
LANGUAGE c STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'segseq_layout_user';

REVOKE EXECUTE ON FUNCTION segseq_internal.layout_user FROM PUBLIC;
COMMENT ON FUNCTION segseq_internal.layout_user IS
    'segseq internal: a sequence whose layout has this name and the same definition, or another; it sees past the snapshot';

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
        -- This waits for the transactions that are giving the layout to a sequence.
        sequence_name := segseq_internal.layout_user(OLD.name, OLD.spec, true);
        IF sequence_name IS NOT NULL THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = refusal, DETAIL = format('Sequence "%s" uses it.', sequence_name);
        END IF;
    END IF;

    -- A restore may load a sequence before its layout.
    sequence_name := segseq_internal.layout_user(NEW.name, NEW.spec, false);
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
