apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

configMapGenerator:
  # For /var/lib/grafana/dashboards/benchgate.
  - name: grafana-dashboards
    files:
      - dashboards/benchmark.json
      - dashboards/checks.json
      - dashboards/noise.json
      - dashboards/overview.json
  # For /etc/grafana/provisioning/datasources.
  - name: grafana-datasources
    files:
      - datasources.yaml
  # For /etc/grafana/provisioning/dashboards.
  - name: grafana-dashboard-providers
    files:
      - dashboard-providers.yaml
  # For ClickHouse's /etc/clickhouse-server/users.d.
  - name: clickhouse-grafana-user
    files:
      - grafana-user.xml
