# Adds to the generated document what the .proto files cannot say: how Fanline's JSON differs from protobuf's
# (services/api/apijson), keys, errors, limits and server-sent events. Naming a call, schema or field that does not exist
# is an error, so a rename in a .proto file cannot leave a stale rule here.

def ref($name): {"$ref": "#/components/schemas/\($name)"};
def json($name): {"application/json": {schema: ref($name)}};

def member($name; f): if has($name) then .[$name] |= f else error("there is no \($name)") end;
def schema($name; f): .components.schemas |= member($name; f);
def fields($names; f): reduce ($names[] | split(".")) as [$schema, $field] (.; schema($schema; .properties |= member($field; f)));
def require($names):
  fields($names; .) | reduce ($names[] | split(".")) as [$schema, $field] (.; schema($schema; .required += [$field]));
def calls($names; f):
  ($names - [.paths[][].operationId]) as $unknown
  | if $unknown != [] then error("there is no \($unknown[0])") else . end
  | .paths[][] |= if IN(.operationId; $names[]) then f else . end;
def parameters($name; f): (.parameters // empty) |= map(if .name == $name then f else . end);
def is_request: test("(Body|Request)$") or . == "EventBatch" or . == "Edge";

# The limit is in bytes, so a shorter text may be over it.
def id: . + {minLength: 1, maxLength: 256};

# Generators name types and functions after these: fanline.v1.Item.Reason becomes ItemReason, and GetPost getPost.
def short_names:
  # openapi-python-client writes ill-typed code for a schema that has a field of its own name, as Lists and Topics do.
  def short: sub("fanline\\.v1\\.(\\w+Service\\.)?"; "") | gsub("\\."; "") | sub("\\b(?<name>Lists|Topics)$"; "List\(.name)Response");
  def tag: rtrimstr("Service") | ascii_downcase;
  .components.schemas |= with_entries(.key |= short)
  | walk(if type == "object" and has("$ref") then .["$ref"] |= short else . end)
  | .tags[].name |= tag
  | .paths[][] |= (.tags[] |= tag | .operationId |= (.[:1] | ascii_downcase) + .[1:]);

def json_form:
  walk(if type == "object" and .type == "string" and .format == "int64" then .type = "integer" else . end)
  | .components.schemas.Attributes = {type: "object", additionalProperties: true, description: "The app's own JSON object."}
  | fields(["Post.attributes", "EventData.attributes", "CreatePostBody.attributes"]; ref("Attributes"))
  | fields(["UpdatePostBody.attributes"]; {allOf: [ref("Attributes")], nullable: true, description: "null removes them."})
  | .components.schemas.Empty = {type: "object"}
  | (.paths[][].responses["200"].content | select(.[].schema == {type: "object"})) = json("Empty")
  | .paths[][] |= parameters("direction"; .schema = ref("Direction"));

# A reply has every plain field, even at its zero value. An object or a time is there only when it is set, which those
# named here always are. An event has only the fields that its type uses.
def replies:
  [.components.schemas | to_entries[] | select(.value.enum) | ref(.key)] as $enums
  | .components.schemas |= with_entries(
      if (.key | is_request or IN("Event", "EventData", "Stamp")) or .value.properties == null then .
      else .value.required = [.value.properties | to_entries[]
        | select(.value | (.type and .format != "date-time") or IN($enums[])) | .key]
      end)
  | schema("Item"; .required -= ["reason"])
  | require(["Item.post", "Post.createdAt", "Post.sortTime", "Event.eventType", "Event.data", "FailedJob.acceptedAt",
      "NodeStats.reportedAt", "NodeStats.fanoutPage", "NodeStats.fanoutWhole", "NodeStats.timelineRead"])
  | del(.components.schemas[].required | select(. == []));

def requests:
  .components.schemas |= with_entries(if .key | is_request then .value.additionalProperties = false else . end)
  | require(["Edge.follower", "Edge.followee", "SetMarkerBody.cursor", "EventBatch.events", "ImportFollowsRequest.edges",
      "BatchGetPostsRequest.posts", "BatchGetUsersRequest.users", "BatchGetRelationsRequest.user", "BatchGetRelationsRequest.targets"])
  | .components.schemas as $schemas
  | (.paths[][].requestBody // empty) |= {content, required: ($schemas[.content[].schema["$ref"] | split("/")[-1]] | has("required"))}
  | calls(["explainTimeline"]; parameters("author"; .required = true) | parameters("id"; .required = true))
  | calls(["createPost"]; .parameters += [{
      name: "Idempotency-Key", in: "header", schema: {type: "string", maxLength: 256},
      description: "Identifies a create that has no id, like requestId."}])
  # These share a message with mute, which alone takes expiresAt.
  | calls(["unfollow", "unmute", "unblock"]; .parameters |= map(select(.name != "expiresAt")))
  | schema("BlockBody"; del(.properties.expiresAt));

def limits:
  def largest_page: if .responses["200"].content == json("Page") then 100 else 1000 end;
  fields(["PostRef.author", "PostRef.id", "Edge.follower", "Edge.followee", "BatchGetRelationsRequest.user"]; id)
  | fields(["CreatePostBody.id", "CreatePostBody.requestId", "BatchGetPostsRequest.viewer"]; .maxLength = 256)
  | fields(["CreatePostBody.audience", "UpdatePostBody.audience", "EventData.audience"]; .maxItems = 50 | .items |= id)
  | fields(["CreatePostBody.topics", "UpdatePostBody.topics", "EventData.topics"]; .maxItems = 10 | .items |= id)
  | fields(["BatchGetUsersRequest.users", "BatchGetRelationsRequest.targets"]; .maxItems = 100 | .items |= id)
  | fields(["BatchGetPostsRequest.posts"]; .maxItems = 100)
  | fields(["EventBatch.events"]; .maxItems = 1000)
  | fields(["ImportFollowsRequest.edges"]; .maxItems = 5000)
  | fields(["RebuildRequest.users"]; .maxItems = 1000 | .items |= id)
  | (.components.schemas[].properties.version | select(.type == "integer")).minimum = 0
  | (.paths[][].parameters[]? | select(.required).schema) |= id
  | .paths[][] |= (largest_page as $largest
      | parameters("pageSize"; .schema += {minimum: 0, maximum: $largest})
      | parameters("depth"; .schema += {minimum: 0, maximum: 100000})
      | parameters("version"; .schema.minimum = 0)
      | parameters("viewer"; .schema.maxLength = 256)
      | parameters("languages"; .schema.maxItems = 50));

def stream:
  del(.components.schemas.TimelineEvent)
  | calls(["watchTimeline"];
      .parameters += [{
        name: "Last-Event-ID", in: "header", schema: {type: "string"},
        description: "The id of the last event received. The stream resumes after it with no gap."}]
      | .responses["200"] = {
          description: ("Server-sent events, until either side ends the stream. The data of `items` is a Page, of `removed` a PostRef, "
            + "and of `error`, which comes last, an Error. A heartbeat has an id and no data."),
          content: {"text/event-stream": {schema: {type: "string"}}}});

def errors:
  def failure($description): {description: $description, content: json("Error")};
  def answers($code; $name): .responses[$code] = {"$ref": "#/components/responses/\($name)"};
  .components.schemas += {
    Error: {
      type: "object", description: "A google.rpc.Status.", required: ["code", "message", "details"],
      properties: {
        code: {type: "integer", format: "int32", description: "The gRPC status code."},
        message: {type: "string", description: "For people. Match on the first detail's reason instead."},
        details: {type: "array", items: ref("ErrorDetail")}}},
    ErrorDetail: {
      type: "object", required: ["@type"],
      description: "The first detail is a google.rpc.ErrorInfo, with a reason. A google.rpc.RetryInfo, with retryDelay, may follow.",
      properties: {
        "@type": {type: "string"},
        reason: {type: "string", description: "A stable name for the cause, such as POST_NOT_FOUND."},
        domain: {type: "string"},
        metadata: ref("ErrorMetadata"),
        retryDelay: {type: "string", description: "Seconds to wait, such as 1.5s."}}},
    ErrorMetadata: {type: "object", properties: {field: {type: "string", description: "The field at fault."}}}}
  | .components.responses = {
      Invalid: failure("The request is invalid or past a limit, an account is erased, or a token has expired."),
      Unauthenticated: failure("The API key is missing or unknown."),
      Forbidden: failure("The key's scope is too narrow."),
      NotFound: failure("There is no such post or list, or the viewer may not see the post."),
      Conflict: failure("The identity belongs to a different or deleted post."),
      Overloaded: (failure("The server is overloaded, or holds too many streams.")
        | .headers["Retry-After"] = {description: "Seconds to wait before a retry.", schema: {type: "integer"}}),
      Unavailable: failure("The store is out of reach, or the server is stopping. A write may still take effect, and is safe to retry."),
      Failure: failure("Any other failure, such as a call that ran out of time.")}
  | .paths[][] |= (answers("400"; "Invalid") | answers("401"; "Unauthenticated") | answers("403"; "Forbidden")
      | answers("429"; "Overloaded") | answers("503"; "Unavailable") | answers("default"; "Failure"))
  | calls(["createPost"]; answers("409"; "Conflict"))
  | calls(["getPost", "updatePost", "listAncestors", "putList", "getList", "getListTimeline", "addListMember", "listListMembers",
      "retryFailedJob"]; answers("404"; "NotFound"));

.info = {title: "Fanline", version: "v1", description: "The home timeline of a social app, as a service."}
| .components.securitySchemes.bearer = {type: "http", scheme: "bearer", description: "An API key."}
| .security = [{bearer: []}]
| short_names | json_form | replies | requests | limits | stream | errors
