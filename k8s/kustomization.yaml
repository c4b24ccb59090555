apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: benchgate

images:
  - name: benchgate
    newName: registry.example.com/benchgate # where you pushed the image
    newTag: latest

# Newer kustomize would rather see this under `resources`, which the one in kubectl 1.20 cannot read.
bases:
  - grafana

resources:
  - ingest.yaml
  - analysis.yaml
  - gate.yaml
  - alert.yaml
  - toolbox.yaml
  - nats.yaml
  - clickhouse.yaml
  - grafana.yaml
  - network-policies.yaml

configMapGenerator:
  - name: settings
    literals:
      - BENCHGATE_LISTEN=0.0.0.0:7420
      - BENCHGATE_PROBES=0.0.0.0:7422
      - BENCHGATE_TLS_CERT=/etc/tls/tls.crt
      - BENCHGATE_TLS_KEY=/etc/tls/tls.key
      - BENCHGATE_NATS_CA=/etc/tls/ca.crt
      - BENCHGATE_CLICKHOUSE_URL=https://benchgate@clickhouse:8443/benchgate
      - BENCHGATE_CLICKHOUSE_CA=/etc/tls/ca.crt
      - BENCHGATE_CLICKHOUSE_REPLICATED=false
      - BENCHGATE_KEEP_SAMPLES_DAYS=0
  - name: nats
    files: [config/nats.conf]
  - name: clickhouse
    files: [config/clickhouse.xml]
  - name: clickhouse-users
    files: [config/clickhouse-users.xml]
