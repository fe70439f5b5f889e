-- The comments on increment_config.

COMMENT ON TABLE increment_config IS 'segseq: one row for each sequence';
COMMENT ON SEQUENCE increment_config_id_seq IS 'segseq: numbers the rows of increment_config';
COMMENT ON COLUMN increment_config.id IS 'generated key, without meaning';
COMMENT ON COLUMN increment_config.table_name IS 'the name of the sequence; for a sharded family, the prefix of its tables';
COMMENT ON COLUMN increment_config.table_total IS 'number of shard tables; 0 if not sharded';
COMMENT ON COLUMN increment_config.column_name IS 'the column that receives the values';
COMMENT ON COLUMN increment_config.start_value IS 'the mark: the first value never granted to anyone';
COMMENT ON COLUMN increment_config.offset_value IS 'the step: how many values a refill grants';
COMMENT ON COLUMN increment_config.flag IS '0 normal, 1 void';
COMMENT ON COLUMN increment_config.gmt_modified IS 'when the row last changed, refills included';
COMMENT ON COLUMN increment_config.max_value IS 'the last value allowed';
COMMENT ON COLUMN increment_config.max_offset IS 'the step of a busy sequence grows up to this';
COMMENT ON COLUMN increment_config.cache IS 'the largest segment that one backend holds';
COMMENT ON COLUMN increment_config.routable IS 'whether id % table_total is the shard';
COMMENT ON COLUMN increment_config.usage_role IS 'if set, only members of this role may draw';
COMMENT ON COLUMN increment_config.node_total IS 'number of stripes; segseq.node_id picks the local one';
COMMENT ON COLUMN increment_config.servers IS 'foreign servers that grant the ranges';
COMMENT ON COLUMN increment_config.layout IS 'makes the sequence time-based, with this Snowflake layout';
COMMENT ON COLUMN increment_config.first_value IS 'maintained: the mark at the first refill, below which IDs were adopted; NULL until then';
COMMENT ON COLUMN increment_config.servers_role IS 'maintained: the role that set servers, whose user mappings reach them';
COMMENT ON COLUMN increment_config.layout_spec IS 'maintained: the definition of the layout, as JSON';
COMMENT ON COLUMN increment_config.citus_groups IS 'maintained by seg_distribute: the Citus node groups, in the order of their stripes';
COMMENT ON COLUMN increment_config.configured_at IS 'maintained: when the settings last changed; the later change wins in replication';
COMMENT ON COLUMN increment_config.version IS 'maintained: a stamp that every change but a refill replaces';
