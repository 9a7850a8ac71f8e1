about: Heavy followers and large accounts among ordinary ones, with and without each mechanism.

# The sizes below are the full ones, about 50 million follows. --scale 1 runs them.
scale: 0.04

graph:
  accounts: 500000
  heavyFollowers:
    - {count: 20, degree: 450000}
    - {count: 40, degree: 150000}
  celebrities:
    - {count: 2, degree: 1000000}

# Enough to fill the heaviest readers' timelines when nothing is dropped, so that they are being trimmed.
history: 1500
warmup: 3s
duration: 30s

load:
  posts: 50
  reads: 200
  follows: 5
  # About 3% of original posts, so that P99 is a large account's post.
  celebrityStart: 0.02
  celebrityEvery: 1s

server:
  followLimit: 2000
  pullThreshold: 100000

arms:
  - name: classic
    server: {fanout: classic, followLimit: 0, pullThreshold: 0}
  - name: classic + loss
    server: {fanout: classic, pullThreshold: 0}
  - name: pipeline + loss
    server: {pullThreshold: 0}
  - name: pipeline + pull
    server: {followLimit: 0}
  - name: pipeline + loss + pull
    thresholds:
      - errors<0.1%
