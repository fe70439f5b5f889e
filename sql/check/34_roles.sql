-- seg_check: roles that may insert, but may not draw.

CREATE FUNCTION segseq_internal.check_roles() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH inserters AS MATERIALIZED (
        SELECT d.name, i.*
        FROM (SELECT name, array_agg(relation) AS relations FROM @extschema@.seg_columns GROUP BY name) d
        CROSS JOIN LATERAL segseq_internal.writers(d.relations, 'INSERT') i
    )
    SELECT 'warning', 'cannot_draw', i.name,
           format('%s may insert into tables that draw from the sequence, but may not draw.', string_agg(i.grantee, ', ' ORDER BY i.grantee)),
           format('GRANT SELECT ON %s TO %s;', config_table, string_agg(i.grantee, ', ' ORDER BY i.grantee))
    FROM inserters i
    CROSS JOIN to_regclass(segseq_internal.home() || '.increment_config') config_table
    WHERE NOT segseq_internal.may_draw(i.role_id, NULL)
    GROUP BY i.name, config_table

    UNION ALL
    SELECT 'warning', 'cannot_draw', i.name,
           format('%s may insert into tables that draw from the sequence, but only members of role "%s" may draw.',
               string_agg(i.grantee, ', ' ORDER BY i.grantee), r.rolname),
           format('GRANT %I TO %s;', r.rolname, string_agg(i.grantee, ', ' ORDER BY i.grantee))
    FROM inserters i
    JOIN @extschema@.increment_config c ON c.table_name = i.name AND c.flag = 0
    JOIN pg_roles r ON r.rolname = c.usage_role
    -- PUBLIC cannot be a member of a role.
    WHERE i.role_id <> 0 AND NOT segseq_internal.has_usage(i.role_id, c.usage_role)
    GROUP BY i.name, r.rolname

    UNION ALL
    SELECT 'warning', 'usage_role_missing', table_name,
           format('Its usage_role "%s" does not exist, so only superusers may draw.', usage_role), format('CREATE ROLE %I;', usage_role)
    FROM @extschema@.increment_config WHERE flag = 0 AND usage_role IS NOT NULL AND NOT EXISTS (SELECT FROM pg_roles WHERE rolname = usage_role)
$$;
COMMENT ON FUNCTION segseq_internal.check_roles IS 'segseq internal: finds roles whose inserts would fail';
