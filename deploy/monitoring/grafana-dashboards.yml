apiVersion: 1
providers:
  - name: fanline
    options: {path: /etc/grafana/dashboards}
