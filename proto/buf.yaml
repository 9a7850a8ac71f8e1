version: v2
lint:
  use:
    - STANDARD
  except:
    # Calls return the resource itself, and enum names are the REST API's own words.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
    - ENUM_VALUE_PREFIX
