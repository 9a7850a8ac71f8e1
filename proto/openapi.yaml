# What the generator cannot see in the .proto files: auth, errors, limits, and where Fanline's JSON differs from protobuf's.
# openapi.jq adds what the generator cannot be told.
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
        responses:
          "400":
            description: "The request is invalid, an account is erased, or a token has expired. The details name the reason and the field."
            schema: &error {jsonSchema: {ref: .google.rpc.Status}}
          "401":
            description: "The API key is missing or unknown."
            schema: *error
          "403":
            description: "The key's scope is too narrow."
            schema: *error
          "429":
            description: "The server is overloaded. Retry after Retry-After seconds."
            schema: *error
          "503":
            description: "The store is out of reach. A write may still take effect, and is safe to retry."
            schema: *error
  method:
    - method: fanline.v1.FanlineService.CreatePost
      option:
        parameters:
          headers:
            - {name: Idempotency-Key, type: STRING, description: "Identifies a create that has no id, like requestId."}
        responses:
          "409":
            description: "The identity belongs to a different or deleted post."
            schema: *error
    - method: fanline.v1.FanlineService.GetPost
      option: &mayBeMissing
        responses:
          "404":
            description: "There is no such post or job."
            schema: *error
    - {method: fanline.v1.FanlineService.UpdatePost, option: *mayBeMissing}
    - {method: fanline.v1.AdminService.RetryFailedJob, option: *mayBeMissing}
  message:
    - {message: fanline.v1.PostRef, option: {jsonSchema: {required: [author, id]}}}
    - {message: fanline.v1.Edge, option: {jsonSchema: {required: [follower, followee]}}}
  field:
    # Attributes are the app's own object.
    - {field: fanline.v1.Post.attributes, option: &object {type: [OBJECT]}}
    - {field: fanline.v1.EventData.attributes, option: *object}
    - {field: fanline.v1.CreatePostRequest.attributes, option: *object}
    - {field: fanline.v1.UpdatePostRequest.attributes, option: *object}
    # Ids in bodies. The limit is in bytes, so a shorter text may be over it.
    - {field: fanline.v1.PostRef.author, option: &id {minLength: 1, maxLength: 256}}
    - {field: fanline.v1.PostRef.id, option: *id}
    - {field: fanline.v1.Edge.follower, option: *id}
    - {field: fanline.v1.Edge.followee, option: *id}
    - {field: fanline.v1.CreatePostRequest.id, option: {maxLength: 256}}
    # Other limits.
    - {field: fanline.v1.ExplainTimelineRequest.author, option: {required: [author]}}
    - {field: fanline.v1.ExplainTimelineRequest.id, option: {required: [id]}}
    - {field: fanline.v1.CountTimelineRequest.page_token, option: {required: [page_token]}}
    - {field: fanline.v1.EventBatch.events, option: {maxItems: 1000}}
    - {field: fanline.v1.ImportFollowsRequest.edges, option: {maxItems: 5000}}
    - {field: fanline.v1.RebuildRequest.users, option: {maxItems: 1000}}
