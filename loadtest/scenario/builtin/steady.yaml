about: Posts, reposts, deletes, reads and follows at a steady rate.

graph:
  accounts: 10000

history: 5000
warmup: 3s
duration: 20s

load:
  posts: 50
  reads: 500
  follows: 10

limits:
  visible: 20s

thresholds:
  - errors<0.1%
