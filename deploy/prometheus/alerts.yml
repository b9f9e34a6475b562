groups:
  - name: shengci
    rules:
      - alert: ShengciRoleMissing
        expr: max by (role) (max_over_time(shengci_role_up[1d])) unless on (role) shengci_role_up
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No process has the role {{ $labels.role }}."
          action: "Start one, and read the last lines of its log."
      - alert: ShengciNotReady
        expr: shengci_ready == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A process cannot reach Kafka or Redis."
          action: "Its /readyz names the cause. It resumes by itself."
      - alert: ShengciMessagesLost
        expr: >
          sum by (channel) (increase(shengci_lost_messages_total[1h]) + increase(shengci_source_resets_total[1h]))
          > 0
        labels: {severity: page}
        annotations:
          summary: "Kafka deleted messages of {{ $labels.channel }} before they were read, or its topic was recreated."
          action: "Produce them again; lengthen the topic's retention, or add ingest workers."
      - alert: ShengciDeadLetters
        expr: >
          sum by (channel) (increase(shengci_messages_total{outcome="dead_letter"}[15m])) > 0.01 * sum by (channel)
          (increase(shengci_messages_total[15m]))
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "Over 1% of the messages of {{ $labels.channel }} cannot be read."
          action: "See `shengci dead-letters list`, correct the producer or text_field, then `shengci dead-letters replay`."
      - alert: ShengciFallingBehind
        expr: >
          sum by (channel, role) (shengci_consumer_lag_messages) > 100000 and sum by (channel, role)
          (delta(shengci_consumer_lag_messages[10m])) > 0
        for: 15m
        labels: {severity: warn}
        annotations:
          summary: "The lag of {{ $labels.role }} on {{ $labels.channel }} is large and growing."
          action: "Add workers of that role, up to one for each partition."
      - alert: ShengciIngestPaused
        expr: max by (channel) (shengci_ingest_paused) == 1
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Ingest of {{ $labels.channel }} is waiting for mining or for memory."
          action: "See `shengci status`; add mine workers, or give Redis more memory."
      - alert: ShengciJobParked
        expr: max by (channel) (shengci_jobs{state="parked"}) > 0
        labels: {severity: warn}
        annotations:
          summary: "A window of {{ $labels.channel }} keeps failing."
          action: "`shengci jobs list` gives the error. Remove its cause, then `shengci jobs retry`."
      - alert: ShengciReaderStale
        expr: max by (channel, reader) (shengci_reader_lag_seconds) > 60
        for: 2m
        labels: {severity: warn}
        annotations:
          summary: "The role {{ $labels.reader }} is using an old lexicon of {{ $labels.channel }}."
          action: "Check its connection to Redis."
      - alert: ShengciPromotionFlood
        expr: >
          sum by (channel) (increase(shengci_term_changes_total{action="promoted"}[1h])) > 200 + 5 * sum by
          (channel) (increase(shengci_term_changes_total{action="promoted"}[1d] offset 1h) / 24 or 0 *
          shengci_term_changes_total{action="promoted"})
        labels: {severity: warn}
        annotations:
          summary: "Far more terms than usual are entering {{ $labels.channel }}."
          action: "Look for spam on the review page. Pin IK to a release meanwhile, and roll back if need be."
