# Nothing comes in or goes out but DNS queries, and what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Clients may be anywhere: each call needs TLS and a token. Port 4318 is for an OpenTelemetry collector.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: {role: service}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7420}, {port: 7421}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: clickhouse}
      ports: [{port: 8443}]
    - to:
        - podSelector:
            matchLabels: {app: nats}
      ports: [{port: 4222}]
    - to:
        - namespaceSelector: {}
      ports: [{port: 4318}]
---
# Webhooks, Slack and mail, at public addresses only. Add your own relays and receivers here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: alert
spec:
  podSelector:
    matchLabels: {app: alert}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}, {port: 465}, {port: 587}]
---
# The toolbox.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: operators
spec:
  podSelector:
    matchLabels: {role: operator}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: clickhouse}
      ports: [{port: 8443}]
---
# It downloads its ClickHouse plugin when it starts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: grafana
spec:
  podSelector:
    matchLabels: {app: grafana}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 3000}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: clickhouse}
      ports: [{port: 9440}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}]
---
# benchgate speaks HTTPS to it, and Grafana the native protocol.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clickhouse
spec:
  podSelector:
    matchLabels: {app: clickhouse}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {role: service}
        - podSelector:
            matchLabels: {role: operator}
      ports: [{port: 8443}]
    - from:
        - podSelector:
            matchLabels: {app: grafana}
      ports: [{port: 9440}]
---
# Only the four services use the bus.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {role: service}
      ports: [{port: 4222}]
