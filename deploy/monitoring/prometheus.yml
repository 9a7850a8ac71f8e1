# For deploy/compose.yaml, whose DNS gives one address for each container of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: fanline
    dns_sd_configs:
      - {names: [api, worker], type: A, port: 7070}
