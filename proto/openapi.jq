# Corrects the generated OpenAPI file where openapi.yaml cannot: in arrays, parameters and request bodies, and for a bound of 0.

def largest_page: if test("Timeline|ListPosts") then 100 else 1000 end;

walk(
  if type != "object" then .
  elif .type == "string" and .format == "int64" then .type = "integer"
  else . end)
| (.definitions[].properties.version | select(.type == "integer")).minimum = 0
| .definitions[(.definitions | keys[] | select(endswith("RebuildRequest")))].properties.users.items += {minLength: 1, maxLength: 256}
| reduce (.definitions | keys[] | select(test("(Body|Request|EventBatch|Edge)$"))) as $name (.;
    .definitions[$name].additionalProperties = false)
| (.paths[][] | select(.parameters)) |= (
    .operationId as $call
    | .parameters[] |=
        if .in == "body" then .required = false
        elif .type == "string" and .required and .name != "pageToken" then . + {minLength: 1, maxLength: 256}
        elif .name == "pageSize" then . + {minimum: 0, maximum: ($call | largest_page)}
        elif .name == "depth" then . + {minimum: 0, maximum: 100000}
        elif .name == "version" then .minimum = 0
        else . end)
