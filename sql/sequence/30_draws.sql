-- Drawing values. None of these is STRICT: a null name or shard is an error, never a null ID.

CREATE FUNCTION segseq_internal.nextval_support(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'segseq_nextval_support';
COMMENT ON FUNCTION segseq_internal.nextval_support IS 'segseq internal: lets COPY insert in batches although a default draws';

CREATE FUNCTION seg_nextval(name text) RETURNS bigint
LANGUAGE c SUPPORT segseq_internal.nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_nextval(text) IS 'the next value of a sequence whose IDs do not carry a shard';

CREATE FUNCTION seg_nextval(name text, shard bigint) RETURNS bigint
LANGUAGE c SUPPORT segseq_internal.nextval_support AS 'MODULE_PATHNAME', 'seg_nextval_of_shard';
COMMENT ON FUNCTION seg_nextval(text, bigint) IS 'the next value of a sequence, for one of its shards';

CREATE FUNCTION segseq_nextval_in_copy(name text, internal) RETURNS bigint
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'seg_nextval';
COMMENT ON FUNCTION segseq_nextval_in_copy(text, internal) IS 'segseq internal: seg_nextval as COPY calls it';

CREATE FUNCTION segseq_nextval_in_copy(name text, shard bigint, internal) RETURNS bigint
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'seg_nextval_of_shard';
COMMENT ON FUNCTION segseq_nextval_in_copy(text, bigint, internal) IS 'segseq internal: seg_nextval as COPY calls it';

CREATE FUNCTION seg_currval(name text) RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_currval IS 'the last value that this connection drew from a sequence';

CREATE FUNCTION segseq_internal.call_once(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'segseq_call_once';
COMMENT ON FUNCTION segseq_internal.call_once IS 'segseq internal: refuses (f()).*, which would call the function once for each column';

CREATE FUNCTION seg_reserve(
    name text, count bigint, shard bigint DEFAULT NULL, above bigint DEFAULT NULL,
    OUT first_value bigint, OUT last_value bigint, OUT increment bigint
) LANGUAGE c SUPPORT segseq_internal.call_once AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_reserve IS 'takes evenly spaced values for an application''s own use; both ends are included';

CREATE FUNCTION seg_shard_of(name text, id bigint) RETURNS integer
LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_shard_of IS 'the shard that an ID carries; NULL for an ID from before the sequence''s first draw';

CREATE FUNCTION seg_prewarm() RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_prewarm IS 'loads values into memory for every sequence that is not void, so that its first draw does not wait; returns how many sequences are ready';
