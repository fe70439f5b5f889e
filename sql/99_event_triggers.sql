-- Last, so that it does not fire while the extension is being created.

CREATE EVENT TRIGGER segseq_keep_triggers_firing ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
EXECUTE FUNCTION segseq_keep_triggers_firing();
ALTER EVENT TRIGGER segseq_keep_triggers_firing ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_keep_triggers_firing IS 'segseq: has the checking triggers go on firing for replicated and restored rows';

CREATE EVENT TRIGGER segseq_queue_keep_trigger ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
EXECUTE FUNCTION segseq_queue_keep_trigger();
ALTER EVENT TRIGGER segseq_queue_keep_trigger ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER segseq_queue_keep_trigger IS 'segseq: has a queue''s trigger go on firing for replicated entries alone';
