# Required: the image that you built from the Dockerfile and pushed, with its tag.
image: ""
imagePullSecrets: []

# Required: a Secret whose entries become environment variables. It must hold FANLINE_API_KEY and FANLINE_REDIS, and
# may hold FANLINE_SCYLLA_USER, FANLINE_SCYLLA_PASSWORD, FANLINE_ADMIN_KEYS, FANLINE_WRITE_KEYS and FANLINE_READ_KEYS.
secret: ""

# Required: some of the database's nodes, as HOST or HOST:PORT.
scylla: []

# Any other variable that is not secret, such as FANLINE_FOLLOW_LIMIT or OTEL_EXPORTER_OTLP_ENDPOINT.
env:
  FANLINE_LOG_FORMAT: json

# The names of Secrets, each optional.
tls:
  server: "" # tls.crt and tls.key: serve both ports with TLS
  scylla: "" # ca.crt: reach the database with TLS
  redis: "" # ca.crt: reach Redis with TLS

# Runs fanline migrate before each install and upgrade.
migrate:
  enabled: true
  replicationFactor: 3
  secret: "" # in place of the one above, for a database user who may create tables

api:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 1Gi}
  nodeSelector: {}
  tolerations: []

worker:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 1Gi}
  nodeSelector: {}
  tolerations: []

# Adds a PodMonitor, for the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  tlsConfig: {} # with tls.server: at least serverName
