# Everything in it is provisioned, so it has no volume: what people change in Grafana goes with the pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grafana
spec:
  replicas: 1
  selector:
    matchLabels: {app: grafana}
  template:
    metadata:
      labels: {app: grafana}
    spec:
      serviceAccountName: grafana
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 472
        runAsGroup: 472
        fsGroup: 472
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: grafana
          image: grafana/grafana:13.2.3
          env:
            - {name: GF_PLUGINS_PREINSTALL_SYNC, value: grafana-clickhouse-datasource@4.23.5}
            # It would stop each plugin of its image, and then fail to replace it on the read-only root.
            - {name: GF_PLUGINS_PREINSTALL_AUTO_UPDATE, value: "false"}
            - {name: GF_SERVER_PROTOCOL, value: https}
            - {name: GF_SERVER_CERT_FILE, value: /etc/tls/tls.crt}
            - {name: GF_SERVER_CERT_KEY, value: /etc/tls/tls.key}
            - {name: GF_ANALYTICS_REPORTING_ENABLED, value: "false"}
            - name: GF_SECURITY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: grafana-admin}
            - name: GF_SECURITY_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: passwords, key: grafana-key}
            - name: GRAFANA_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: grafana-clickhouse}
          ports:
            - {name: https, containerPort: 3000}
          startupProbe:
            httpGet: {path: /api/health, port: 3000, scheme: HTTPS}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /api/health, port: 3000, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /api/health, port: 3000, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/grafana}
            - {name: dashboards, mountPath: /var/lib/grafana/dashboards/benchgate, readOnly: true}
            - {name: providers, mountPath: /etc/grafana/provisioning/dashboards, readOnly: true}
            - {name: datasources, mountPath: /etc/grafana/provisioning/datasources, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          emptyDir: {}
        - name: dashboards
          configMap: {name: grafana-dashboards}
        - name: providers
          configMap: {name: grafana-dashboard-providers}
        - name: datasources
          configMap: {name: grafana-datasources}
        - name: tls
          secret: {secretName: grafana-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: grafana
spec:
  selector: {app: grafana}
  ports:
    - {name: https, port: 3000}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: grafana
automountServiceAccountToken: false
