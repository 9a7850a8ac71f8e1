# The REST routes of the gRPC methods.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: fanline.v1.FanlineService.CreatePost
      post: /v1/users/{user}/posts
      body: "*"
    - selector: fanline.v1.FanlineService.ListPosts
      get: /v1/users/{user}/posts
    - selector: fanline.v1.FanlineService.GetPost
      get: /v1/users/{user}/posts/{id}
    - selector: fanline.v1.FanlineService.UpdatePost
      patch: /v1/users/{user}/posts/{id}
      body: "*"
    - selector: fanline.v1.FanlineService.DeletePost
      delete: /v1/users/{user}/posts/{id}
    - selector: fanline.v1.FanlineService.Follow
      put: /v1/users/{user}/follows/{target}
      body: "*"
    - selector: fanline.v1.FanlineService.Unfollow
      delete: /v1/users/{user}/follows/{target}
    - selector: fanline.v1.FanlineService.Mute
      put: /v1/users/{user}/mutes/{target}
      body: "*"
    - selector: fanline.v1.FanlineService.Unmute
      delete: /v1/users/{user}/mutes/{target}
    - selector: fanline.v1.FanlineService.Block
      put: /v1/users/{user}/blocks/{target}
      body: "*"
    - selector: fanline.v1.FanlineService.Unblock
      delete: /v1/users/{user}/blocks/{target}
    - selector: fanline.v1.FanlineService.GetRelation
      get: /v1/users/{user}/relations/{target}
    - selector: fanline.v1.FanlineService.ListFollows
      get: /v1/users/{user}/follows
    - selector: fanline.v1.FanlineService.ListFollowers
      get: /v1/users/{user}/followers
    - selector: fanline.v1.FanlineService.ListMutes
      get: /v1/users/{user}/mutes
    - selector: fanline.v1.FanlineService.ListBlocks
      get: /v1/users/{user}/blocks
    - selector: fanline.v1.FanlineService.GetUser
      get: /v1/users/{user}
    - selector: fanline.v1.FanlineService.UpdateUser
      patch: /v1/users/{user}
      body: "*"
    - selector: fanline.v1.FanlineService.EraseUser
      delete: /v1/users/{user}
    - selector: fanline.v1.FanlineService.GetTimeline
      get: /v1/users/{user}/timeline
    - selector: fanline.v1.FanlineService.CountTimeline
      get: /v1/users/{user}/timeline/count
    - selector: fanline.v1.FanlineService.ExplainTimeline
      get: /v1/users/{user}/timeline/explain
    - selector: fanline.v1.FanlineService.ListReplies
      get: /v1/users/{user}/posts/{id}/replies
    - selector: fanline.v1.FanlineService.ListAncestors
      get: /v1/users/{user}/posts/{id}/ancestors
    - selector: fanline.v1.FanlineService.ListTopicPosts
      get: /v1/topics/{topic}/posts
    - selector: fanline.v1.FanlineService.WatchTimeline
      get: /v1/users/{user}/timeline/watch
    - selector: fanline.v1.FanlineService.SetMarker
      put: /v1/users/{user}/timeline/marker
      body: "*"
    - selector: fanline.v1.FanlineService.GetMarker
      get: /v1/users/{user}/timeline/marker
    - selector: fanline.v1.FanlineService.PutList
      put: /v1/users/{user}/lists/{list}
      body: "*"
    - selector: fanline.v1.FanlineService.GetList
      get: /v1/users/{user}/lists/{list}
    - selector: fanline.v1.FanlineService.DeleteList
      delete: /v1/users/{user}/lists/{list}
    - selector: fanline.v1.FanlineService.ListLists
      get: /v1/users/{user}/lists
    - selector: fanline.v1.FanlineService.AddListMember
      put: /v1/users/{user}/lists/{list}/members/{target}
      body: "*"
    - selector: fanline.v1.FanlineService.RemoveListMember
      delete: /v1/users/{user}/lists/{list}/members/{target}
    - selector: fanline.v1.FanlineService.ListListMembers
      get: /v1/users/{user}/lists/{list}/members
    - selector: fanline.v1.FanlineService.GetListTimeline
      get: /v1/users/{user}/lists/{list}/timeline
    - selector: fanline.v1.FanlineService.FollowTopic
      put: /v1/users/{user}/topics/{topic}
      body: "*"
    - selector: fanline.v1.FanlineService.UnfollowTopic
      delete: /v1/users/{user}/topics/{topic}
    - selector: fanline.v1.FanlineService.ListTopics
      get: /v1/users/{user}/topics
    - selector: fanline.v1.FanlineService.BatchGetPosts
      post: /v1/batch/posts
      body: "*"
    - selector: fanline.v1.FanlineService.BatchGetUsers
      post: /v1/batch/users
      body: "*"
    - selector: fanline.v1.FanlineService.BatchGetRelations
      post: /v1/batch/relations
      body: "*"
    - selector: fanline.v1.FanlineService.ApplyEvents
      post: /v1/events
      body: "*"
    - selector: fanline.v1.FanlineService.ListEvents
      get: /v1/events
    - selector: fanline.v1.FanlineService.GetStatus
      get: /v1/status
    - selector: fanline.v1.AdminService.ImportFollows
      post: /v1/admin/import/follows
      body: "*"
    - selector: fanline.v1.AdminService.ImportEvents
      post: /v1/admin/import/events
      body: "*"
    - selector: fanline.v1.AdminService.Export
      get: /v1/admin/export
    - selector: fanline.v1.AdminService.ListReaders
      get: /v1/admin/readers
    - selector: fanline.v1.AdminService.Rebuild
      post: /v1/admin/rebuild
      body: "*"
    - selector: fanline.v1.AdminService.Verify
      get: /v1/admin/verify/{user}
    - selector: fanline.v1.AdminService.ListFailedJobs
      get: /v1/admin/failed-jobs
    - selector: fanline.v1.AdminService.RetryFailedJob
      post: /v1/admin/failed-jobs/{id}/retry
      body: "*"
    - selector: fanline.v1.AdminService.GetStats
      get: /v1/admin/stats
