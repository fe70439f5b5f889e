\echo Use "CREATE EXTENSION segseq" to load this file. \quit

-- A fresh install. What stands here, and not in definitions.sql, is what a database of an earlier
-- release has already. A change to any of it also needs a statement in sql/upgrade.

-- include: */00_*.sql

CREATE SCHEMA segseq_internal;

-- include: definitions.sql

-- An update must not repeat these. It would undo a user's REVOKE, and pg_dump would take the
-- user's own grants for the extension's and leave them out.
-- The views show only what the catalogs show to everyone, or ask for the reader's rights themselves.
GRANT SELECT ON seg_columns, seg_sequences, seg_backends, seg_gapless_counters, seg_queues TO PUBLIC;
-- So that the owner of a database can dump it, and restore the layouts of a dump.
GRANT SELECT ON increment_config TO pg_database_owner;
GRANT INSERT ON seg_layouts TO pg_database_owner;
REVOKE EXECUTE ON FUNCTION segseq_citus_advance FROM PUBLIC;
