about: What a large post's push does to everyone else's posts, page by page and through the pipeline.

graph:
  accounts: 1000
  celebrities: [{count: 1, degree: 60000}]

history: 500
warmup: 3s
duration: 24s

load: {posts: 50, reads: 50, follows: 0, celebrityStart: 0.05, celebrityEvery: 6s}

server: {followLimit: 0, pullThreshold: 0}

arms:
  - {name: no large post, noCelebrityPosts: true}
  - {name: classic, server: {fanout: classic}}
  - {name: pipeline}
