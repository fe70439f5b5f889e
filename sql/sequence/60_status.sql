-- What is in memory, for the views and checks.

CREATE FUNCTION segseq_internal.pools()
RETURNS TABLE (
    name text, next_value bigint, values_in_memory bigint, step bigint, rate double precision, draws bigint,
    refills bigint, waits bigint, last_refill timestamptz, last_error text, blocking_pid integer)
LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_pools';
COMMENT ON FUNCTION segseq_internal.pools IS 'segseq internal: the pools of this database';

CREATE FUNCTION segseq_internal.segments() RETURNS TABLE (pid integer, name text, next_value bigint, end_value bigint)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'segseq_segments';
COMMENT ON FUNCTION segseq_internal.segments IS 'segseq internal: the segments that statements in this database hold';

CREATE FUNCTION segseq_internal.workers(OUT running integer, OUT free_slot boolean) LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_workers';
COMMENT ON FUNCTION segseq_internal.workers IS 'segseq internal: how many workers the extension has, and whether the server could start another';

CREATE FUNCTION segseq_internal.overflowed_pools() RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_overflowed_pools';
COMMENT ON FUNCTION segseq_internal.overflowed_pools IS 'segseq internal: how many pools the server has, if they were too few in the last hour; otherwise NULL';

CREATE FUNCTION segseq_internal.prepared_lockers() RETURNS TABLE (name text, transaction bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'segseq_prepared_lockers';
COMMENT ON FUNCTION segseq_internal.prepared_lockers IS 'segseq internal: the rows of increment_config that a prepared transaction has locked, and its ID';

CREATE FUNCTION segseq_internal.node_id() RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_node_id';
COMMENT ON FUNCTION segseq_internal.node_id IS 'segseq internal: segseq.node_id of the database or server; NULL if it is not set';

CREATE FUNCTION segseq_internal.shared_memory_size() RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_shared_memory_size';
COMMENT ON FUNCTION segseq_internal.shared_memory_size IS 'segseq internal: the bytes of shared memory that the extension has';
