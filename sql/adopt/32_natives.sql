-- The native sequences that attaching replaces: describing, remembering and retiring them.

CREATE TYPE segseq_internal.native AS (
    id          regclass,
    schema      text,
    name        text,
    type        regtype,
    start       bigint,
    increment   bigint,
    minimum     bigint,
    maximum     bigint,
    cache       bigint,
    cycles      boolean,
    is_unlogged boolean,
    next        numeric,
    owner       text,
    owned_by    text,
    identity    text,
    grants      jsonb,
    comment     text
);
COMMENT ON TYPE segseq_internal.native IS 'segseq internal: all that there is to know about a native sequence';

CREATE FUNCTION segseq_internal.type_limit(type regtype) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE type WHEN 'smallint'::regtype THEN 32767 WHEN 'integer'::regtype THEN 2147483647 ELSE 9223372036854775807 END;
END
$$;
COMMENT ON FUNCTION segseq_internal.type_limit IS 'segseq internal: the highest value of a native sequence''s type';

CREATE FUNCTION segseq_internal.native_next(native regclass) RETURNS numeric
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value numeric;
BEGIN
    EXECUTE format('SELECT last_value::numeric + CASE WHEN is_called THEN $1 ELSE 0 END FROM %s', native)
    INTO value USING (SELECT seqincrement FROM pg_sequence WHERE seqrelid = native);
    RETURN value;
END
$$;
COMMENT ON FUNCTION segseq_internal.native_next IS 'segseq internal: the next value of a native sequence, whatever its limits';

-- A client that takes ranges from the sequence, as Hibernate does, owns a whole increment.
CREATE FUNCTION segseq_internal.native_highest(native regclass) RETURNS numeric
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT segseq_internal.native_next(native) - 1 FROM pg_sequence WHERE seqrelid = native AND seqincrement > 0
$$;
COMMENT ON FUNCTION segseq_internal.native_highest IS 'segseq internal: the highest value that a native sequence may have handed out';

-- In the order of the ACL, which is the order of a dump. The owner is "", and PUBLIC is "public".
CREATE FUNCTION segseq_internal.grants_on(native regclass) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT coalesce(jsonb_agg(jsonb_build_object(
            'grantor', CASE a.grantor WHEN c.relowner THEN '' ELSE pg_get_userbyid(a.grantor) END,
            'grantee', CASE a.grantee WHEN c.relowner THEN '' WHEN 0 THEN 'public' ELSE pg_get_userbyid(a.grantee) END,
            'privilege', a.privilege_type, 'is_grantable', a.is_grantable) ORDER BY a.ordinality), '[]')
        FROM pg_class c, aclexplode(nullif(coalesce(c.relacl, acldefault('s', c.relowner)), '{}')) WITH ORDINALITY a
        WHERE c.oid = native);
END
$$;
COMMENT ON FUNCTION segseq_internal.grants_on IS 'segseq internal: the grants on a native sequence, by the names of their roles';

CREATE FUNCTION segseq_internal.describe_native(id regclass) RETURNS segseq_internal.native
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    native segseq_internal.native;
BEGIN
    SELECT id, n.nspname, c.relname, seqtypid, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle,
           c.relpersistence = 'u', segseq_internal.native_next(id), pg_get_userbyid(c.relowner),
           segseq_internal.place(o.attrelid, o.attname), CASE o.attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END,
           segseq_internal.grants_on(id),
           (SELECT description FROM pg_description WHERE objoid = c.oid AND classoid = c.tableoid AND objsubid = 0)
    INTO native
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN LATERAL (
        SELECT a.attrelid, a.attname, CASE deptype WHEN 'i' THEN a.attidentity END AS attidentity
        FROM (SELECT * FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid OFFSET 0) d
        JOIN pg_attribute a ON attrelid = refobjid AND attnum = refobjsubid WHERE deptype IN ('a', 'i')) o ON true
    WHERE seqrelid = id;
    RETURN native;
END
$$;
COMMENT ON FUNCTION segseq_internal.describe_native IS 'segseq internal: reads a native sequence';

-- Old dumps name the sequence as text, and PostgreSQL then looks it up at each call.
CREATE FUNCTION segseq_internal.native_call(expression text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN substring(expression FROM
        $re$^\(*(nextval\((?:'(?:[^']|'')*'|\('(?:[^']|'')*'::text\))::regclass\))(?:\)|::(?:smallint|integer|bigint|numeric(?:\([\d,]+\))?))*\Z$re$);
END
$$;
COMMENT ON FUNCTION segseq_internal.native_call IS 'segseq internal: the nextval call that a printed default consists of; NULL if it computes on it';

CREATE FUNCTION segseq_internal.name_as_text(expression text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN replace(substring(expression FROM $re$\mnextval\(\('((?:[^']|'')*)'::text\)$re$), '''''', '''');
END
$$;
COMMENT ON FUNCTION segseq_internal.name_as_text IS 'segseq internal: the name that a printed default gives nextval as text, if it does';

-- "form" is how the column drew: identity, default, domain or none.
CREATE FUNCTION segseq_internal.remember(name text, relation regclass, column_name text, native segseq_internal.native, draws boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    place       constant text := segseq_internal.place(relation, column_name);
    old_default constant text := segseq_internal.default_of(relation, column_name);
    earlier     record;
    facts       jsonb;
BEGIN
    FOR earlier IN SELECT * FROM segseq_internal.notes n WHERE n.kind = 'column' AND n.place = place LOOP
        facts := earlier.facts;
        INSERT INTO segseq_internal.notes VALUES (earlier.name, 'column', place, NULL);
    END LOOP;
    IF facts IS NULL OR native.id IS NOT NULL AND old_default !~ 'seg_nextval[(]' THEN
        SELECT jsonb_strip_nulls(jsonb_build_object(
            'form', CASE WHEN native.identity IS NOT NULL AND native.owned_by = place THEN 'identity'
                         WHEN a.atthasdef THEN 'default' WHEN old_default <> 'identity' THEN 'domain' ELSE 'none' END,
            'native', CASE WHEN native.id IS NOT NULL THEN to_jsonb(native) - 'id' END,
            'oid', a.attrelid || '.' || a.attnum,
            'is_owner', native.owned_by = place,
            'name_as_text', segseq_internal.name_as_text(old_default),
            'fits', segseq_internal.column_limit(relation, column_name),
            'inserters', ARRAY(SELECT grantee FROM segseq_internal.inserters(ARRAY[relation]))))
        INTO facts FROM pg_attribute a WHERE a.attrelid = relation AND a.attname = column_name;
    END IF;
    INSERT INTO segseq_internal.notes
    SELECT name, 'column', place, facts || jsonb_build_object('draws', draws) FROM pg_class WHERE oid = relation AND relpersistence <> 't';
END
$$;
COMMENT ON FUNCTION segseq_internal.remember IS 'segseq internal: notes what a column has, just before it is attached';

CREATE FUNCTION segseq_internal.dependents_of(native regclass) RETURNS TABLE (object text, relation regclass, is_default boolean)
LANGUAGE plpgsql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT coalesce(a.adrelid::regclass::text, CASE
               WHEN d.classid = 'pg_type'::regclass THEN d.objid::regtype::text
               WHEN r.rulename = '_RETURN' THEN pg_describe_object(d.refclassid, r.ev_class, 0)
               ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END),
           a.adrelid::regclass,
           -- Another connection's temporary copy must not keep the sequence in use.
           d.classid = 'pg_type'::regclass OR EXISTS (SELECT FROM pg_class WHERE oid = a.adrelid AND NOT pg_is_other_temp_schema(relnamespace))
    FROM pg_depend d
    LEFT JOIN pg_attrdef a ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid
    LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = native;
END
$$;
COMMENT ON FUNCTION segseq_internal.dependents_of IS 'segseq internal: the objects that keep a native sequence from being dropped';

-- A stray nextval must fail, since its value would collide. "relations" have left the sequence, or in a dry run would.
CREATE FUNCTION segseq_internal.retire(native regclass, dry_run boolean DEFAULT false, relations regclass[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_ours constant boolean := (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = native);
    users   text[];
    others  text[];
BEGIN
    SELECT array_agg(object ORDER BY object) FILTER (WHERE is_default), array_agg(object ORDER BY object) INTO users, others
    FROM segseq_internal.dependents_of(native) WHERE (relation = ANY (relations)) IS NOT TRUE;
    IF is_ours IS NULL THEN
        -- The sequence of an identity column has gone with it.
        RETURN;
    ELSIF users IS NOT NULL OR NOT is_ours THEN
        RAISE WARNING USING
            MESSAGE = format('sequence %s stays in use, and its values may equal those of the attached tables', native),
            DETAIL = coalesce('It is still the default of ' || segseq_internal.list(users) || '.', 'Only its owner can drop it.');
    ELSIF others IS NOT NULL THEN
        IF NOT dry_run THEN
            EXECUTE format('ALTER SEQUENCE %s INCREMENT 1 MINVALUE 0 MAXVALUE 1 START 1 RESTART CACHE 1 NO CYCLE OWNED BY NONE', native);
            PERFORM setval(native, 1);
        END IF;
        RAISE WARNING 'other objects depend on sequence %, so it is used up instead of dropped', native
            USING DETAIL = format('From now on nextval fails on it. It is needed by %s.', segseq_internal.list(others));
    ELSIF NOT dry_run THEN
        EXECUTE format('DROP SEQUENCE %s', native);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.retire IS 'segseq internal: drops a native sequence that has been replaced, or makes it fail';
