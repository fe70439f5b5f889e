-- seg_prewarm, and the settings.
CREATE EXTENSION segseq;
SELECT seg_prewarm();
SELECT seg_create('a'), seg_create('b', step => 50), seg_create('void', flag => 1::smallint),
       seg_create('used up', start => 11, max_value => 10);

-- It loads a range for each valid row, draws nothing, and may be repeated.
SELECT seg_prewarm();
SELECT seg_prewarm();
SELECT table_name, start_value, values_in_memory
FROM increment_config LEFT JOIN segseq_internal.pools() ON name = table_name AND values_in_memory > 0 ORDER BY 1;
SELECT seg_nextval('a');
SELECT next_value, draws, refills FROM segseq_internal.pools() WHERE name = 'a';

SELECT name, setting, unit, context FROM pg_settings WHERE name LIKE 'segseq.%' ORDER BY 1;
SELECT segseq_internal.shared_memory_size() <= 16 * 1024 * 1024 AS within_16_mb;
\set VERBOSITY sqlstate
SET segseq.refill_timeout = -1;
SET segseq.wait_for_standby = off;
