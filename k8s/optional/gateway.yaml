# One address for clients and one for the pages, through the Gateway API (1.4 or later).
# Put in your Gateway and your two host names, and apply this to the namespace.
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: api
spec:
  parentRefs: [{name: gateway, namespace: gateway}]
  hostnames: [benchgate-api.example.com]
  rules:
    - matches:
        - method: {service: benchgate.v1.IngestService}
        - method: {service: benchgate.v1.ArchiveService}
      backendRefs: [{name: ingest, port: 7420}]
    - matches:
        - method: {service: benchgate.v1.BacktestService}
        - method: {service: benchgate.v1.GapService}
        - method: {service: benchgate.v1.JobService}
      backendRefs: [{name: analysis, port: 7420}]
    - matches:
        - method: {service: benchgate.v1.AlertService}
      backendRefs: [{name: alert, port: 7420}]
    # Everything else, health and reflection included.
    - backendRefs: [{name: gate, port: 7420}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: pages
spec:
  parentRefs: [{name: gateway, namespace: gateway}]
  hostnames: [benchgate.example.com]
  rules:
    - backendRefs: [{name: gate, port: 7421}]
---
# The gateway speaks TLS to the services too.
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  name: services
spec:
  targetRefs:
    - {group: "", kind: Service, name: ingest}
    - {group: "", kind: Service, name: analysis}
    - {group: "", kind: Service, name: gate}
    - {group: "", kind: Service, name: alert}
  validation:
    caCertificateRefs: [{group: "", kind: ConfigMap, name: authority}]
    hostname: gate # the four share a certificate
