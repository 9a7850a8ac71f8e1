version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: .
    opt: [paths=source_relative, grpc_api_configuration=routes.yaml]
  - local: [go, tool, protoc-gen-openapiv2]
    out: .
    strategy: all
    opt:
      - grpc_api_configuration=routes.yaml
      - allow_merge=true
      - merge_file_name=fanline
      - omit_enum_default_value=true
      - openapi_naming_strategy=fqn
      - simple_operation_ids=true
      - disable_default_errors=true
