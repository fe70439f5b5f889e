CREATE EVENT TRIGGER segseq_citus_obey ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION')
EXECUTE FUNCTION segseq_internal.citus_obey();
ALTER EVENT TRIGGER segseq_citus_obey ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_citus_obey IS 'segseq: receives the orders of seg_distribute on a Citus worker';

CREATE EVENT TRIGGER segseq_citus_guard_copies ON table_rewrite EXECUTE FUNCTION segseq_internal.citus_guard_copies();
COMMENT ON EVENT TRIGGER segseq_citus_guard_copies IS 'segseq: keeps the copies of a Citus reference table equal';

CREATE EVENT TRIGGER segseq_citus_lead_rights ON ddl_command_end WHEN TAG IN ('GRANT', 'REVOKE')
EXECUTE FUNCTION segseq_internal.citus_lead_rights();
COMMENT ON EVENT TRIGGER segseq_citus_lead_rights IS 'segseq: has the Citus workers follow a GRANT or REVOKE on increment_config';
