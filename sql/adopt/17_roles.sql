-- The roles that draw from a table's default, and letting them go on.

CREATE FUNCTION segseq_internal.holders(relation regclass, privileges text[]) RETURNS SETOF oid
LANGUAGE plpgsql STABLE STRICT ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT item.grantee
    FROM (
        SELECT coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = relation
        UNION ALL
        SELECT attacl FROM pg_attribute WHERE attrelid = relation AND attacl IS NOT NULL AND NOT attisdropped
    ) lists (acl)
    CROSS JOIN LATERAL aclexplode(lists.acl) item
    WHERE item.privilege_type = ANY (privileges)
    UNION
    SELECT roleid FROM pg_auth_members WHERE roleid = 'pg_write_all_data'::regrole;
END
$$;
COMMENT ON FUNCTION segseq_internal.holders IS 'segseq internal: the roles with one of these rights on a relation or a column of it; 0 is PUBLIC';

-- A default is evaluated as the role that runs the statement, also behind a view or a rule.
CREATE FUNCTION segseq_internal.writers(relations regclass[], privilege text) RETURNS TABLE (role_id oid, grantee text)
LANGUAGE plpgsql STABLE STRICT ROWS 5
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE ways_in (id, needs) AS (
        SELECT unnest(relations)::oid, privilege
        UNION
        SELECT r.ev_class, CASE r.ev_type WHEN '2' THEN 'UPDATE' WHEN '3' THEN 'INSERT' WHEN '4' THEN 'DELETE' ELSE w.needs END
        FROM ways_in w
        CROSS JOIN LATERAL (
            SELECT DISTINCT objid FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = w.id AND classid::bigint = 'pg_rewrite'::regclass::bigint) d
        JOIN pg_rewrite r ON r.oid = d.objid
        JOIN pg_class v ON v.oid = r.ev_class
        WHERE CASE
            WHEN r.ev_type <> '1' THEN r.ev_enabled <> 'D' AND strpos(pg_get_ruledef(r.oid),
                format('%s %s ', CASE w.needs WHEN 'INSERT' THEN 'INSERT INTO' WHEN 'DELETE' THEN 'DELETE FROM' ELSE w.needs END, w.id::regclass)) > 0
            WHEN v.relkind <> 'v' THEN false
            WHEN w.needs = 'DELETE' THEN has_table_privilege(v.relowner, w.id, w.needs)
            ELSE has_any_column_privilege(v.relowner, w.id, w.needs) END
    )
    SELECT DISTINCT holder, CASE holder WHEN 0 THEN 'PUBLIC' ELSE holder::regrole::text END
    FROM ways_in w, segseq_internal.holders(w.id, ARRAY[w.needs]) holder
    WHERE NOT EXISTS (SELECT FROM pg_roles WHERE oid = holder AND rolsuper);
END
$$;
COMMENT ON FUNCTION segseq_internal.writers IS 'segseq internal: the ordinary roles that may insert into, or update, these tables, also through views and rules';

CREATE FUNCTION segseq_internal.inserters(relations regclass[]) RETURNS TABLE (role_id oid, grantee text)
LANGUAGE sql STABLE ROWS 5 AS $$ SELECT * FROM segseq_internal.writers(relations, 'INSERT') $$;
COMMENT ON FUNCTION segseq_internal.inserters IS 'segseq internal: the ordinary roles that may insert into these tables';

-- Inserts must go on, so they are a reason to refuse. Other roles could draw too: by nextval, or by
-- UPDATE ... SET id = DEFAULT, which on an identity column needs no right on its sequence.
CREATE FUNCTION segseq_internal.drawers_to_grant(config increment_config, relations regclass[], natives regclass[]) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config_table constant regclass := '@extschema@.increment_config';
    may_grant    constant boolean := has_table_privilege(config_table, 'SELECT WITH GRANT OPTION');
    roles        record;
BEGIN
    WITH drawers (role_id, inserts) AS (
        SELECT role_id, true FROM segseq_internal.inserters(relations)
        UNION ALL
        SELECT holder, false FROM unnest(natives) native, segseq_internal.holders(native, '{USAGE, UPDATE}') holder
        UNION ALL
        SELECT role_id, false FROM segseq_internal.writers(ARRAY(
            SELECT (SELECT refobjid::regclass FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = native AND deptype = 'i')
            FROM unnest(natives) native), 'UPDATE')
    )
    SELECT string_agg(grantee, ', ' ORDER BY grantee) FILTER (WHERE inserts AND NOT is_member) AS outsiders,
           bool_or(inserts AND role_id = 0) AS has_public,
           string_agg(grantee, ', ' ORDER BY grantee) FILTER (WHERE inserts AND NOT may_select AND NOT may_grant) AS ungrantable,
           string_agg(grantee, ', ' ORDER BY grantee) FILTER (WHERE NOT (is_member AND (may_select OR may_grant))) AS left_out,
           array_agg(grantee ORDER BY grantee) FILTER (WHERE is_member AND NOT may_select AND may_grant) AS grantees
    INTO roles
    FROM (
        SELECT role_id, bool_or(inserts) AS inserts, CASE role_id WHEN 0 THEN 'PUBLIC' ELSE role_id::regrole::text END AS grantee,
               segseq_internal.has_usage(role_id, config.usage_role) AS is_member, segseq_internal.may_draw(role_id, NULL) AS may_select
        FROM drawers WHERE NOT EXISTS (SELECT FROM pg_roles WHERE oid = role_id AND rolsuper) GROUP BY role_id
    ) each_role;

    -- A role may carry other rights, so membership is not ours to give.
    IF roles.outsiders IS NOT NULL THEN
        PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'insufficient_privilege',
            format('%s may insert now, but only members of role "%s" may draw.', roles.outsiders, config.usage_role),
            -- PUBLIC cannot be a member of a role.
            CASE WHEN roles.has_public THEN segseq_internal.update_sql(config.table_name, 'usage_role = NULL')
                ELSE format('GRANT %I TO %s;', config.usage_role, roles.outsiders) END);
    ELSIF roles.ungrantable IS NOT NULL THEN
        PERFORM segseq_internal.refuse_attaching(config, relations::text[], 'insufficient_privilege',
            format('%s may insert now, but may not draw, and you cannot grant that.', roles.ungrantable),
            format('GRANT SELECT ON %s TO %s;', config_table, roles.ungrantable));
    ELSIF roles.left_out IS NOT NULL THEN
        RAISE WARNING '% could draw from the old sequence, but may not draw from "%"', roles.left_out, config.table_name USING
            DETAIL = 'For them, UPDATE ... SET id = DEFAULT will fail.',
            HINT = format('GRANT SELECT ON %s TO %s;', config_table, roles.left_out)
                || CASE WHEN config.usage_role IS NULL THEN '' ELSE format(' GRANT %I TO %s;', config.usage_role, roles.left_out) END;
    END IF;
    RETURN roles.grantees;
END
$$;
COMMENT ON FUNCTION segseq_internal.drawers_to_grant IS 'segseq internal: the roles that need a grant to go on drawing; fails if an insert would';

CREATE FUNCTION segseq_internal.let_draw(grantees text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    config_table constant regclass := '@extschema@.increment_config';
BEGIN
    -- Of two GRANTs at once on one table, PostgreSQL fails the second with "tuple concurrently updated".
    PERFORM pg_advisory_xact_lock('pg_class'::regclass::integer, config_table::integer);
    EXECUTE format('GRANT SELECT ON %s TO %s', config_table, array_to_string(grantees, ', '));
    RAISE NOTICE 'granted SELECT on % to %, so that they can go on inserting', config_table, array_to_string(grantees, ', ');
END
$$;
COMMENT ON FUNCTION segseq_internal.let_draw IS 'segseq internal: lets these roles draw';
