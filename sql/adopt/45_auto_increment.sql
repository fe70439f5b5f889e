-- The row trigger behind seg_attach's auto_increment and shard_from.

CREATE FUNCTION segseq_assign_id() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_assign_id IS
    'segseq internal: gives a row its ID; its arguments are the sequence, the column, the shard, shard_from and auto_increment';

CREATE FUNCTION seg_last_insert_id() RETURNS bigint LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_last_insert_id IS
    'the first auto_increment value of the latest statement on this connection that generated one; 0 if none has';
