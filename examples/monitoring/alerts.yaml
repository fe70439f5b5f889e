# For Prometheus: list this file under rule_files. The metrics come from queries.yaml.
groups:
  - name: segseq
    rules:
      - alert: SegseqNearLimit
        expr: segseq_check_findings{code=~"column_near_limit|sequence_near_limit|native_near_limit|block_low"} > 0
        labels: {severity: warning}
        annotations:
          summary: "A sequence in {{ $labels.datname }} has used 80% of its values ({{ $labels.code }})."
      - alert: SegseqRunningOut
        expr: segseq_percent_used >= 95 or segseq_seconds_left < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Sequence {{ $labels.name }} in {{ $labels.datname }} has less than 5% or a week left."
      - alert: SegseqReferenceTooNarrow
        expr: segseq_check_findings{code="reference_too_narrow"} > 0
        labels: {severity: warning}
        annotations:
          summary: "A foreign key in {{ $labels.datname }} is nearly too narrow for the IDs that it refers to."
      - alert: SegseqRefillFailing
        expr: segseq_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Sequence {{ $labels.name }} in {{ $labels.datname }} cannot refill. See seg_sequences.last_error."
      - alert: SegseqDeadEntries
        expr: segseq_queue_dead > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} in {{ $labels.datname }} has {{ $value }} dead entries. See seg_queue_errors."
      - alert: SegseqReaderLagging
        expr: segseq_reader_lag > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Reader {{ $labels.reader }} of queue {{ $labels.queue }} in {{ $labels.datname }} is {{ $value }} entries behind."
      - alert: SegseqReaderStalled
        expr: segseq_check_findings{code="reader_stalled"} > 0
        labels: {severity: warning}
        annotations:
          summary: "A reader in {{ $labels.datname }} has stopped, so its queue grows. See seg_queue_readers."
      - alert: SegseqCheckFoundError
        expr: segseq_check_findings{severity="error"} > 0
        labels: {severity: critical}
        annotations:
          summary: "seg_check() in {{ $labels.datname }} reports {{ $labels.code }}."
      - alert: SegseqCheckLacksRights
        expr: segseq_rights_missing > 0
        labels: {severity: warning}
        annotations:
          summary: "The exporter's role in {{ $labels.datname }} needs pg_monitor and SELECT on increment_config."
      # A lock hides a table from one check. Missing rights hide it from all.
      - alert: SegseqNotChecked
        expr: segseq_check_findings{code=~".*_not_checked"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "seg_check() in {{ $labels.datname }} cannot read all that it checks ({{ $labels.code }})."
