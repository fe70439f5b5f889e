-- seg_check: logical replication that carries the rows of a table, but not the marks of its sequence.

-- pglogical's sets. Anybody may make a schema of that name, so this reads only tables that a superuser owns.
CREATE FUNCTION segseq_internal.pglogical_tables() RETURNS TABLE (set_name text, relid oid, has_updates boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF 2 = (SELECT count(*) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_roles o ON o.oid = c.relowner
            WHERE n.nspname = 'pglogical' AND c.relname IN ('replication_set', 'replication_set_table') AND c.relkind = 'r'
              AND o.rolsuper AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))
    THEN
        RETURN QUERY
        SELECT s.set_name::text, t.set_reloid::oid, s.replicate_update AND t.set_row_filter IS NULL
            AND (t.set_att_list IS NULL OR 'start_value' = ANY (t.set_att_list))
        FROM pglogical.replication_set s JOIN pglogical.replication_set_table t USING (set_id);
    END IF;
END
$$;
COMMENT ON FUNCTION segseq_internal.pglogical_tables IS 'segseq internal: the tables of each replication set of pglogical';

CREATE FUNCTION segseq_internal.check_logical() RETURNS SETOF segseq_internal.finding
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH config (relid) AS (
        SELECT '@extschema@.increment_config'::regclass
    ), carried (carrier, relid, has_marks, fix) AS MATERIALIZED (
        SELECT format('Publication %I', p.pubname), t.relid, p.pubupdate,
               format(E'ALTER PUBLICATION %I ADD TABLE %s;\n-- Then run ALTER SUBSCRIPTION ... REFRESH PUBLICATION on each subscriber.', p.pubname, c.relid)
        FROM config c, pg_publication p, pg_get_publication_tables(p.pubname) t
        UNION ALL
        SELECT format('Replication set %I of pglogical', t.set_name), t.relid, t.has_updates,
               format('SELECT pglogical.replication_set_add_table(%L, %L);', t.set_name, c.relid)
        FROM config c, segseq_internal.pglogical_tables() t
    ), filtered (carrier, relid) AS (
        -- PostgreSQL 14 has neither row filters nor column lists.
        SELECT format('Publication %I', p.pubname), r.prrelid
        FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
        WHERE coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
    ), at_risk AS (
        SELECT t.carrier, t.fix, min(d.name) AS name, segseq_internal.list(array_agg(DISTINCT d.relation::text)) AS tables,
               count(d.holds) > 0 AS has_holds
        FROM carried t
        JOIN @extschema@.seg_columns d ON d.relation = t.relid
        -- With stripes or servers, a subscriber has values of its own.
        JOIN @extschema@.increment_config c ON c.table_name = d.name AND c.node_total = 1 AND c.servers IS NULL
        -- Some of a table's shards are moving to a database that draws through servers.
        WHERE d.holds IS NULL OR (t.carrier, t.relid) NOT IN (TABLE filtered)
        GROUP BY t.carrier, t.fix
    )
    SELECT 'warning', 'config_not_published', r.name,
           format('%s carries %s but not %s, so a subscriber would repeat their IDs after a cutover.', r.carrier, r.tables,
               CASE WHEN marks.carrier IS NULL THEN 'increment_config' ELSE 'every update of increment_config' END),
           CASE WHEN marks.carrier IS NULL AND r.has_holds
                THEN segseq_internal.comment_sql('If shards are moving to a database that draws through "servers", do nothing. Otherwise: ' || r.fix)
                WHEN marks.carrier IS NULL THEN r.fix
                ELSE '-- Replicate the inserts and updates of increment_config, with all of its rows and columns.' END
    FROM at_risk r
    LEFT JOIN (SELECT * FROM carried JOIN config USING (relid)) marks ON marks.carrier = r.carrier
    WHERE marks.has_marks IS NOT TRUE OR r.carrier IN (SELECT carrier FROM filtered JOIN config USING (relid))

    UNION ALL
    SELECT 'warning', 'trigger_misses_refills', NULL,
           format('Trigger %I on increment_config does not fire for refills. If it replicates the table, the copy would repeat IDs after a cutover.', t.tgname),
           format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I;', c.relid, t.tgname)
    FROM config c JOIN pg_trigger t ON t.tgrelid = c.relid
    WHERE t.tgenabled = 'O' AND t.tgtype & 16 <> 0  -- on UPDATE
      AND NOT t.tgisinternal AND NOT starts_with(t.tgname, 'segseq_')
$$;
COMMENT ON FUNCTION segseq_internal.check_logical IS 'segseq internal: finds logical replication that would leave a copy with old marks';
