# Each alert is quiet at first, and fires once its trouble has lasted.
rule_files: [alerts.yml]
tests:
  - name: ShengciRoleMissing
    interval: 1m
    input_series:
      - {series: 'shengci_role_up{role="mine"}', values: 1x10 stale}
      - {series: 'shengci_role_up{role="tag"}', values: 1x60}
    alert_rule_test:
      - {alertname: ShengciRoleMissing, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciRoleMissing",alertstate="firing",role="mine"})
        eval_time: 20m
        exp_samples: [{value: 1}]
  - name: ShengciNotReady
    interval: 1m
    input_series:
      - {series: 'shengci_ready{instance="a"}', values: 1x10 0x50}
    alert_rule_test:
      - {alertname: ShengciNotReady, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciNotReady",alertstate="firing",instance="a"})
        eval_time: 20m
        exp_samples: [{value: 1}]
  - name: ShengciMessagesLost
    interval: 1m
    input_series:
      - {series: 'shengci_lost_messages_total{channel="product"}', values: 0x10 40x50}
      - {series: 'shengci_source_resets_total{channel="product"}', values: 0x60}
    alert_rule_test:
      - {alertname: ShengciMessagesLost, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciMessagesLost",alertstate="firing",channel="product"})
        eval_time: 20m
        exp_samples: [{value: 1}]
  - name: ShengciDeadLetters
    interval: 1m
    input_series:
      - {series: 'shengci_messages_total{channel="product",outcome="dead_letter"}', values: 0+1x10 10+50x50}
      - {series: 'shengci_messages_total{channel="product",outcome="stored"}', values: 0+1000x60}
    alert_rule_test:
      - {alertname: ShengciDeadLetters, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciDeadLetters",alertstate="firing",channel="product"})
        eval_time: 30m
        exp_samples: [{value: 1}]
  - name: ShengciFallingBehind
    interval: 1m
    input_series:
      - {series: 'shengci_consumer_lag_messages{channel="product",role="tag"}', values: 0x10 0+50000x50}
    alert_rule_test:
      - {alertname: ShengciFallingBehind, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciFallingBehind",alertstate="firing",channel="product",role="tag"})
        eval_time: 40m
        exp_samples: [{value: 1}]
  - name: ShengciIngestPaused
    interval: 1m
    input_series:
      - {series: 'shengci_ingest_paused{channel="product"}', values: 0x10 1x50}
    alert_rule_test:
      - {alertname: ShengciIngestPaused, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciIngestPaused",alertstate="firing",channel="product"})
        eval_time: 25m
        exp_samples: [{value: 1}]
  - name: ShengciJobParked
    interval: 1m
    input_series:
      - {series: 'shengci_jobs{channel="product",state="parked"}', values: 0x10 1x50}
    alert_rule_test:
      - {alertname: ShengciJobParked, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciJobParked",alertstate="firing",channel="product"})
        eval_time: 15m
        exp_samples: [{value: 1}]
  - name: ShengciReaderStale
    interval: 1m
    input_series:
      - {series: 'shengci_reader_lag_seconds{channel="product",reader="tag"}', values: 0x10 0+60x50}
    alert_rule_test:
      - {alertname: ShengciReaderStale, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciReaderStale",alertstate="firing",channel="product",reader="tag"})
        eval_time: 20m
        exp_samples: [{value: 1}]
  - name: ShengciPromotionFlood
    interval: 1m
    input_series:
      - {series: 'shengci_term_changes_total{channel="product",action="promoted"}', values: 0+1x10 10+100x50}
    alert_rule_test:
      - {alertname: ShengciPromotionFlood, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="ShengciPromotionFlood",alertstate="firing",channel="product"})
        eval_time: 20m
        exp_samples: [{value: 1}]
