apiVersion: 1
providers:
  - name: benchgate
    folder: benchgate
    type: file
    disableDeletion: true
    options:
      path: /var/lib/grafana/dashboards/benchgate
