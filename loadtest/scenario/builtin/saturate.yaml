about: The highest rate of the steady mix that holds the targets with a flat backlog.

graph:
  accounts: 10000

history: 5000
warmup: 3s
# The length of each step.
duration: 10s

# The first step. Later ones multiply all three rates.
load:
  posts: 50
  reads: 500
  follows: 10

limits:
  visible: 20s

saturate:
  steps: 12
  precision: 0.1

thresholds:
  - postAck.p99<100ms
  - timelineRead.p99<100ms
  - postVisible.p99<1s
  - errors<0.1%
