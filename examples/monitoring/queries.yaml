# For postgres_exporter: --extend.query-path=queries.yaml. docs/operations.md lists the rights that its role needs.
segseq:
  query: >-
    SELECT current_database() AS datname, name, percent_used::float8, values_in_memory, draws, refills, waits,
           coalesce(extract(epoch FROM time_to_exhaustion)::float8, 'Infinity') AS seconds_left,
           (last_error IS NOT NULL)::integer AS failing
    FROM seg_sequences WHERE NOT is_void
  metrics:
    - datname: {usage: LABEL, description: Database}
    - name: {usage: LABEL, description: Sequence}
    - percent_used: {usage: GAUGE, description: Share of the values that is used}
    - values_in_memory: {usage: GAUGE, description: Values that need no refill}
    - draws: {usage: COUNTER, description: Values drawn}
    - refills: {usage: COUNTER, description: Ranges granted}
    - waits: {usage: COUNTER, description: Draws that waited for a refill}
    - seconds_left: {usage: GAUGE, description: Time to exhaustion at the present rate}
    - failing: {usage: GAUGE, description: Whether the last refill failed}
# Counting reads each queue whole, so it is done once a minute.
segseq_queue:
  cache_seconds: 60
  query: >-
    SELECT current_database() AS datname, queue, ready, dead,
           coalesce(extract(epoch FROM oldest_ready_age)::float8, 0) AS oldest_ready_seconds
    FROM seg_queues WHERE dead IS NOT NULL
  metrics:
    - datname: {usage: LABEL, description: Database}
    - queue: {usage: LABEL, description: Queue}
    - ready: {usage: GAUGE, description: Entries that a consumer can claim}
    - dead: {usage: GAUGE, description: Entries that have used up their attempts}
    - oldest_ready_seconds: {usage: GAUGE, description: Age of the oldest entry that is ready}
segseq_reader:
  query: SELECT current_database() AS datname, queue, reader, lag FROM seg_queue_readers
  metrics:
    - datname: {usage: LABEL, description: Database}
    - queue: {usage: LABEL, description: Queue}
    - reader: {usage: LABEL, description: Named reader}
    - lag: {usage: GAUGE, description: Entries that the reader has yet to read}
segseq_check:
  cache_seconds: 300
  query: >-
    SELECT current_database() AS datname, severity, code, count(*) AS findings
    FROM seg_check() GROUP BY severity, code
  metrics:
    - datname: {usage: LABEL, description: Database}
    - severity: {usage: LABEL, description: Error or warning or notice}
    - code: {usage: LABEL, description: Kind of finding}
    - findings: {usage: GAUGE, description: Number of findings}
# Without these rights the queries above fail, or see too little, and their alerts stay silent.
segseq_rights:
  query: >-
    SELECT current_database() AS datname,
           (NOT has_table_privilege('increment_config', 'SELECT'))::integer
           + (NOT pg_has_role('pg_read_all_stats', 'USAGE'))::integer AS missing
  metrics:
    - datname: {usage: LABEL, description: Database}
    - missing: {usage: GAUGE, description: Rights that the checks need and the role lacks}
