# The thresholds are starting points for the default settings. Each deployment needs a job label of its own, with
# "fanline" in it. Every process reports the whole deployment's backlog, so those gauges take max, not sum.
groups:
  - name: fanline
    rules:
      - alert: FanlineDown
        expr: up{job=~".*fanline.*"} == 0 or absent(up{job=~".*fanline.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A Fanline process does not answer scrapes, or none is found.
          runbook: docs/runbook.md#fanlinedown
      - alert: FanlineCallsFailing
        expr: >-
          sum by (job) (rate(fanline_request_seconds_count{code=~"Unavailable|Internal|DeadlineExceeded"}[5m]))
          / sum by (job) (rate(fanline_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of API calls fail on the server's side.
          runbook: docs/runbook.md#fanlinecallsfailing
      - alert: FanlineDeliveryStalled
        expr: max by (job) (fanline_oldest_pending_age_seconds) > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: An accepted change has waited over two minutes.
          runbook: docs/runbook.md#fanlinedeliverystalled
      - alert: FanlineWritesRefused
        expr: sum by (job) (rate(fanline_writes_refused_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Writes get 429 because the backlog is full.
          runbook: docs/runbook.md#fanlinewritesrefused
      - alert: FanlineJobsParked
        expr: max by (job) (fanline_failed_jobs) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Jobs kept failing and wait for an operator.
          runbook: docs/runbook.md#fanlinejobsparked
      - alert: FanlineFanoutSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(fanline_fanout_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The P99 from accepting a post to its last row is over 10 s.
          runbook: docs/runbook.md#fanlinefanoutslow
      - alert: FanlineReadsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(fanline_timeline_read_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The P99 of a timeline page is over 500 ms.
          runbook: docs/runbook.md#fanlinereadsslow
      - alert: FanlineReadsDegraded
        expr: sum by (job) (rate(fanline_degraded_reads_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pages are served without a quorum, and may lack items.
          runbook: docs/runbook.md#fanlinereadsdegraded
      - alert: FanlineGathersRefused
        expr: sum by (job) (rate(fanline_gathers_refused_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Reads get 429 because too many gathers run at once.
          runbook: docs/runbook.md#fanlinegathersrefused
      - alert: FanlineCountsStale
        expr: max by (job) (fanline_cache_age_seconds) > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A process has not refreshed its cached counts for five minutes.
          runbook: docs/runbook.md#fanlinecountsstale
