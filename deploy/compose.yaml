# A monitored cluster on one machine, for trying Fanline: one ScyllaDB node, so nothing is replicated.
# It needs FANLINE_API_KEY and GRAFANA_PASSWORD, from the environment or deploy/.env. See docs/operations.md.
name: fanline

x-fanline: &fanline
  build: ..
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *fanline
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    FANLINE_API_KEY: ${FANLINE_API_KEY:?set it to a long random string}
    FANLINE_SCYLLA: scylla
    FANLINE_REDIS: redis://redis:6379
    FANLINE_LOG_FORMAT: json
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}
  networks: [default, data]

services:
  scylla:
    image: scylladb/scylla:2026.2
    command: [--smp, "1", --memory, 2G, --overprovisioned, "1", --developer-mode, "1"]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, cqlsh "$$(hostname -i)" -e 'SELECT cluster_name FROM system.local']
      interval: 5s
      timeout: 10s
      start_period: 3m
    volumes: ["scylla:/var/lib/scylla"]
    networks: [data]

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # all of it can be lost
    restart: unless-stopped
    networks: [data]

  migrate:
    <<: *fanline
    command: [migrate, --replication-factor, "1"]
    environment:
      FANLINE_SCYLLA: scylla
    depends_on:
      scylla: {condition: service_healthy}
    networks: [data]

  api:
    <<: *node
    command: [serve, --role, api]
    ports: ["127.0.0.1:7070:7070", "127.0.0.1:7071:7071"]
    healthcheck:
      test: [CMD, fanline, jobs]

  worker:
    <<: *node
    command: [serve, --role, worker]
    scale: 2

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the admin user of Grafana}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fanline.json
    volumes:
      - ./monitoring/grafana-datasource.yml:/etc/grafana/provisioning/datasources/fanline.yml:ro
      - ./monitoring/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/fanline.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/fanline.json:ro

networks:
  # ScyllaDB and Redis have no passwords here, so they publish no port and share a network with Fanline alone.
  data: {internal: true}

volumes:
  scylla:
  prometheus:
