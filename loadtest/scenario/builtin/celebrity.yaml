about: One post to a very large account's followers during steady load, pushed and pulled.

graph:
  accounts: 10000
  celebrities:
    - {count: 1, degree: 2000000}

history: 5000
warmup: 3s
duration: 20s

load:
  posts: 50
  reads: 500
  follows: 10
  celebrityStart: 0.25

server:
  pullThreshold: 100000

arms:
  - name: no celebrity post
    noCelebrityPosts: true
    server: {pullThreshold: 0}
  - name: pushed
    server: {pullThreshold: 0}
  - name: pulled

thresholds:
  - errors<0.1%
