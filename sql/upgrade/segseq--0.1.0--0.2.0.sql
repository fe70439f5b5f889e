\echo Use "ALTER EXTENSION segseq UPDATE" to load this file. \quit

-- An event trigger cannot be replaced, so the definitions create these again.
DROP EVENT TRIGGER segseq_guard_assign_id;
DROP EVENT TRIGGER segseq_keep_triggers_firing;
DROP EVENT TRIGGER segseq_queue_keep_trigger;
DROP EVENT TRIGGER segseq_citus_obey;
DROP EVENT TRIGGER segseq_citus_guard_copies;
DROP EVENT TRIGGER segseq_citus_lead_rights;

-- It would refuse a new built-in layout.
DROP TRIGGER segseq_guard ON seg_layouts;

-- The grants to pg_database_owner of a fresh install. GRANT would record the users' own grants on these
-- tables as the extension's, and pg_dump would leave them out from then on.
WITH wanted AS (
    SELECT c.oid, acldefault('r', c.relowner) AS defaults, makeaclitem('pg_database_owner'::regrole, c.relowner, w.privilege, false) AS item
    FROM (VALUES ('increment_config'::regclass, 'SELECT'), ('seg_layouts', 'INSERT')) w (relation, privilege)
    JOIN pg_class c ON c.oid = w.relation
    WHERE NOT EXISTS (SELECT FROM aclexplode(c.relacl) WHERE grantee = 'pg_database_owner'::regrole)
), granted AS (
    UPDATE pg_class c SET relacl = coalesce(relacl, defaults) || item FROM wanted w WHERE c.oid = w.oid
), recorded AS (
    UPDATE pg_init_privs p SET initprivs = initprivs || item FROM wanted w
    WHERE (p.objoid, p.classoid, p.objsubid) = (w.oid, 'pg_class'::regclass, 0) RETURNING objoid
)
INSERT INTO pg_init_privs
SELECT oid, 'pg_class'::regclass, 0, 'e', defaults || item FROM wanted WHERE oid NOT IN (TABLE recorded);

ALTER TABLE increment_config ADD failover_skip bigint, ADD system_identifier bigint, ADD timeline bigint;

CREATE SCHEMA segseq_internal;

-- include: definitions.sql

-- 0.1.0 kept no notes. These let seg_check find a column that stops drawing, and let widening lift
-- a max_value that is exactly the limit of the narrowest column, as attaching left it.
INSERT INTO segseq_internal.notes
SELECT DISTINCT name, 'column', segseq_internal.place(relation, d.column_name), '{"form": "default", "draws": true}'::jsonb
FROM seg_columns d JOIN increment_config ON table_name = name JOIN pg_class c ON c.oid = relation AND relkind <> 'v' AND relpersistence <> 't'
UNION ALL
SELECT name, 'limit', '', jsonb_build_object('to', max_value, 'from', 9223372036854775806)
FROM seg_columns d JOIN increment_config ON table_name = name AND max_value < 9223372036854775806
GROUP BY name, max_value HAVING max_value = min(segseq_internal.column_limit(relation, d.column_name));

-- Their successors are in segseq_internal.
DROP VIEW segseq_defaults, segseq_triggers;
DROP FUNCTION
    segseq_check_row, segseq_keep_used_rows, segseq_keep_triggers_firing, segseq_require, segseq_nextval_support,
    segseq_advance, segseq_restripe, segseq_probe, segseq_servers_seen, segseq_server_health, segseq_pools,
    segseq_segments, segseq_workers, segseq_node_id, segseq_shared_memory_size, segseq_schema, segseq_deparse,
    segseq_calls_in, segseq_trigger_arguments, segseq_dependents, segseq_require_privilege, segseq_rows, segseq_row,
    segseq_update_sql, segseq_call_sql, segseq_comment_sql, segseq_layout_bits, segseq_carries_shard,
    segseq_last_value, segseq_value_at, segseq_stripe_node, segseq_require_read_committed, segseq_with_headroom,
    segseq_move_above, segseq_list, segseq_column_limit, segseq_highest, segseq_default_of, segseq_is_partition_key,
    segseq_is_modulo_key, segseq_native_sequences, segseq_inserters, segseq_lock, segseq_namesakes, segseq_family,
    segseq_schemas_of, segseq_schema_named, segseq_require_unambiguous, segseq_whole_family, segseq_id_columns,
    segseq_plan, segseq_relations_of, segseq_refuse, segseq_check_arguments, segseq_check_column, segseq_check_plan,
    segseq_check_collisions, segseq_native_highest, segseq_retire, segseq_warn_of_untraced, segseq_let_draw,
    segseq_attach_table, segseq_guard_assign_id, segseq_create_native, segseq_detached_columns, segseq_import_query,
    segseq_time_left, segseq_type_pinned_by, segseq_widen_sql, segseq_check_limits, segseq_drawable_sql,
    segseq_check_ids, segseq_attach_sql, segseq_check_columns, segseq_check_triggers, segseq_check_roles,
    segseq_check_refills, segseq_check_replication, segseq_citus_group, segseq_citus_order, segseq_citus_obey,
    segseq_citus_ask, segseq_citus_answers, segseq_citus_stripes, segseq_refuse_distributing, segseq_citus_row_sql,
    segseq_citus_copy, segseq_citus_lead, segseq_citus_rights, segseq_citus_rights_sql, segseq_citus_lead_rights,
    segseq_citus_guard_copies, segseq_check_node_id, segseq_check_ticket_servers, segseq_check_citus,
    segseq_check_servers, segseq_layout_time, segseq_layout_define, segseq_layout_guard, segseq_layout_changed,
    segseq_check_layouts, segseq_store_require, segseq_store, segseq_store_is_new, segseq_store_stem,
    segseq_gapless_table, segseq_queue_keep_trigger, segseq_queue_configure, segseq_queue_rights,
    segseq_queue_state, segseq_queue_retention, segseq_queue_check_state, segseq_queue_readable, segseq_queue_counts;
DROP VIEW segseq_stores;
DROP TYPE segseq_target, segseq_finding;
