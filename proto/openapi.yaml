# What the generator cannot see in the .proto files: auth, and where Fanline's JSON differs from protobuf's.
openapiOptions:
  file:
    - file: fanline/v1/admin.proto
      option:
        info: {title: Fanline, version: v1, description: "The home timeline of a social app, as a service."}
        securityDefinitions:
          security:
            Bearer: {type: TYPE_API_KEY, in: IN_HEADER, name: Authorization, description: Bearer KEY}
        security:
          - securityRequirement: {Bearer: {}}
  field:
    - {field: fanline.v1.Post.attributes, option: {type: [OBJECT]}}
    - {field: fanline.v1.Post.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.User.follows_count, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.User.followers_count, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.User.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Event.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.EventData.attributes, option: {type: [OBJECT]}}
    - {field: fanline.v1.CreatePostRequest.attributes, option: {type: [OBJECT]}}
    - {field: fanline.v1.CreatePostRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.UpdatePostRequest.attributes, option: {type: [OBJECT]}}
    - {field: fanline.v1.UpdatePostRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.DeletePostRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.FollowRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.RelationRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.UpdateUserRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.EraseUserRequest.version, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Status.pending_jobs, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Status.failed_jobs, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.ImportFollowsResponse.added, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.ImportFollowsResponse.duplicates, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.ImportFollowsResponse.self_loops, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.ImportFollowsResponse.overridden, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.rows_written, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.rows_dropped, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.posts_pushed, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.posts_pulled, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.gathers, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.NodeStats.store_queries, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Stats.follow_limit, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Stats.pull_threshold, option: {type: [INTEGER], format: int64}}
    - {field: fanline.v1.Stats.timeline_length, option: {type: [INTEGER], format: int64}}
