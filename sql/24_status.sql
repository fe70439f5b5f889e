-- What is in memory, for the views and checks.

CREATE FUNCTION segseq_pools()
RETURNS TABLE (
    name text, next_value bigint, values_in_memory bigint, step bigint, rate double precision, draws bigint,
    refills bigint, waits bigint, last_refill timestamptz, last_error text, blocking_pid integer)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_pools IS 'segseq internal: the pools of this database';

CREATE FUNCTION segseq_segments() RETURNS TABLE (pid integer, name text, next_value bigint, end_value bigint)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_segments IS 'segseq internal: the segments that statements in this database hold';

CREATE FUNCTION segseq_workers(OUT running integer, OUT free_slot boolean) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_workers IS 'segseq internal: how many refill workers hold a slot, and whether another slot is free';

CREATE FUNCTION segseq_node_id() RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_node_id IS 'segseq internal: segseq.node_id of the database or server; NULL if it is not set';

CREATE FUNCTION segseq_shared_memory_size() RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_shared_memory_size IS 'segseq internal: the bytes of shared memory that the extension has';
