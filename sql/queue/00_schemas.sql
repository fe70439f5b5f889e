-- The schemas that hold the tables of counters and queues.

CREATE SCHEMA seg_gapless;
CREATE SCHEMA seg_queue;
GRANT USAGE ON SCHEMA seg_gapless, seg_queue TO PUBLIC;
GRANT CREATE ON SCHEMA seg_gapless, seg_queue TO pg_database_owner;
