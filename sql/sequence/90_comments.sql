-- The comments on increment_config.

COMMENT ON TABLE increment_config IS 'segseq: one row for each sequence';
COMMENT ON SEQUENCE increment_config_id_seq IS 'segseq: numbers the rows of increment_config';
COMMENT ON COLUMN increment_config.id IS 'a generated key, which has no meaning';
COMMENT ON COLUMN increment_config.table_name IS 'the name of the sequence; for a sharded family, the prefix of its tables';
COMMENT ON COLUMN increment_config.table_total IS 'the number of shards; 0 if the sequence is not sharded';
COMMENT ON COLUMN increment_config.column_name IS 'the column that receives the values';
COMMENT ON COLUMN increment_config.start_value IS 'the mark: no value at or above it has been granted to anyone';
COMMENT ON COLUMN increment_config.offset_value IS 'the step: how many values a refill grants';
COMMENT ON COLUMN increment_config.flag IS '0 for a sequence in use; 1 for a void one, which refuses every draw';
COMMENT ON COLUMN increment_config.gmt_modified IS 'when the row last changed, refills included';
COMMENT ON COLUMN increment_config.max_value IS 'the last value that the sequence may hand out';
COMMENT ON COLUMN increment_config.max_offset IS 'the step of a busy sequence grows up to this';
COMMENT ON COLUMN increment_config.cache IS 'the most values that one statement takes from the pool at a time';
COMMENT ON COLUMN increment_config.routable IS 'whether each ID carries its shard, as id % table_total';
COMMENT ON COLUMN increment_config.usage_role IS 'if set, only members of this role may draw';
COMMENT ON COLUMN increment_config.node_total IS 'the number of stripes; segseq.node_id picks the one that this database draws from';
COMMENT ON COLUMN increment_config.servers IS 'if set, the foreign servers that grant the ranges';
COMMENT ON COLUMN increment_config.layout IS 'if set, the sequence is time-based, with this Snowflake layout';
COMMENT ON COLUMN increment_config.first_value IS 'set by segseq: the mark at the first refill, or NULL until then; lower IDs are older than the sequence';
COMMENT ON COLUMN increment_config.servers_role IS 'set by segseq: the role that set servers, whose user mappings are used to reach them';
COMMENT ON COLUMN increment_config.layout_spec IS 'set by segseq: the definition of the layout, as JSON';
COMMENT ON COLUMN increment_config.citus_groups IS 'set by seg_distribute: the Citus node groups, in the order of their stripes';
COMMENT ON COLUMN increment_config.configured_at IS 'set by segseq: when the settings last changed; in replication, the later change wins';
COMMENT ON COLUMN increment_config.version IS 'set by segseq: a random number, which every change but a refill replaces';
COMMENT ON COLUMN increment_config.failover_skip IS
    'how many values a counted sequence skips by itself after a promotion or a point-in-time recovery; NULL if it never skips';
COMMENT ON COLUMN increment_config.system_identifier IS 'set by segseq in a row with failover_skip: the cluster that last wrote the row';
COMMENT ON COLUMN increment_config.timeline IS 'set by segseq in a row with failover_skip: the timeline on which the row was last written';
