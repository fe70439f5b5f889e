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
COMMENT ON FUNCTION segseq_internal.workers IS 'segseq internal: how many refill workers hold a slot, and whether another slot is free';

CREATE FUNCTION segseq_internal.node_id() RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_node_id';
COMMENT ON FUNCTION segseq_internal.node_id IS 'segseq internal: segseq.node_id of the database or server; NULL if it is not set';

CREATE FUNCTION segseq_internal.shared_memory_size() RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segseq_shared_memory_size';
COMMENT ON FUNCTION segseq_internal.shared_memory_size IS 'segseq internal: the bytes of shared memory that the extension has';
