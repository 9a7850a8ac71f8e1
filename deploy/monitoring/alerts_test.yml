# For promtool test rules. Ten healthy minutes raise no alert; then everything goes wrong, and each alert fires.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="fanline", instance="a"}', values: 1x9 0x20}
      - {series: 'up{job="fanline", instance="b"}', values: 1x30}
      - {series: 'fanline_request_seconds_count{job="fanline", code="OK"}', values: 0+100x30}
      - {series: 'fanline_request_seconds_count{job="fanline", code="NotFound"}', values: 0+100x30}
      - {series: 'fanline_request_seconds_count{job="fanline", code="Unavailable"}', values: 0x9 10+10x20}
      - {series: 'fanline_oldest_pending_age_seconds{job="fanline"}', values: 5x9 60+60x20}
      - {series: 'fanline_writes_refused_total{job="fanline"}', values: 0x9 1+1x20}
      - {series: 'fanline_failed_jobs{job="fanline"}', values: 0x9 1x20}
      - {series: 'fanline_fanout_seconds_bucket{job="fanline", le="8.192"}', values: 0+60x9 540x20}
      - {series: 'fanline_fanout_seconds_bucket{job="fanline", le="16.384"}', values: 0+60x30}
      - {series: 'fanline_fanout_seconds_bucket{job="fanline", le="+Inf"}', values: 0+60x30}
      - {series: 'fanline_timeline_read_seconds_bucket{job="fanline", le="0.256"}', values: 0+60x9 540x20}
      - {series: 'fanline_timeline_read_seconds_bucket{job="fanline", le="1.024"}', values: 0+60x30}
      - {series: 'fanline_timeline_read_seconds_bucket{job="fanline", le="+Inf"}', values: 0+60x30}
      - {series: 'fanline_degraded_reads_total{job="fanline"}', values: 0x9 1+1x20}
      - {series: 'fanline_gathers_refused_total{job="fanline"}', values: 0x9 1+1x20}
      - {series: 'fanline_cache_age_seconds{job="fanline"}', values: 20x9 60+60x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="FanlineDown"}', value: 1}
          - {labels: '{alertname="FanlineCallsFailing"}', value: 1}
          - {labels: '{alertname="FanlineDeliveryStalled"}', value: 1}
          - {labels: '{alertname="FanlineWritesRefused"}', value: 1}
          - {labels: '{alertname="FanlineJobsParked"}', value: 1}
          - {labels: '{alertname="FanlineFanoutSlow"}', value: 1}
          - {labels: '{alertname="FanlineReadsSlow"}', value: 1}
          - {labels: '{alertname="FanlineReadsDegraded"}', value: 1}
          - {labels: '{alertname="FanlineGathersRefused"}', value: 1}
          - {labels: '{alertname="FanlineCountsStale"}', value: 1}
