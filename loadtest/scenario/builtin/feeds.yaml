about: The steady mix with replies, topics, lists, threads and open streams.

graph:
  accounts: 10000

history: 5000
warmup: 3s
duration: 20s

load:
  posts: 50
  reads: 500
  follows: 10
  replyShare: 0.25
  topicShare: 0.3
  topics: 200
  topicFollowerShare: 0.1
  followedTopics: 5
  listOwnerShare: 0.02
  listMembers: 50
  listReadShare: 0.05
  topicReadShare: 0.1
  threadReadShare: 0.15
  streamShare: 0.1

limits:
  visible: 20s

thresholds:
  - errors<0.1%
