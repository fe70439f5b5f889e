//! segseq: unique IDs for sharded PostgreSQL tables.

mod queue;

pgrx::pg_module_magic!();
