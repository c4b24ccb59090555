apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: clickhouse
spec:
  serviceName: clickhouse
  replicas: 1
  selector:
    matchLabels: {app: clickhouse}
  template:
    metadata:
      labels: {app: clickhouse}
    spec:
      serviceAccountName: clickhouse
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        runAsGroup: 101
        fsGroup: 101
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 120
      containers:
        - name: clickhouse
          image: clickhouse/clickhouse-server:26.8
          # The image's entry point would write to /etc.
          command: [clickhouse-server, --config-file=/etc/clickhouse-server/config.xml]
          workingDir: /var/lib/clickhouse
          env:
            - name: BENCHGATE_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: clickhouse}
            - name: GRAFANA_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: grafana-clickhouse}
          ports:
            - {name: https, containerPort: 8443}
            - {name: native, containerPort: 9440}
          startupProbe:
            httpGet: {path: /ping, port: 8443, scheme: HTTPS}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /ping, port: 8443, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ping, port: 8443, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/clickhouse-server/config.d, readOnly: true}
            - {name: users, mountPath: /etc/clickhouse-server/users.d, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/clickhouse}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: clickhouse}
        - name: users
          projected:
            sources:
              - configMap: {name: clickhouse-users}
              - configMap: {name: clickhouse-grafana-user}
        - name: tls
          secret: {secretName: clickhouse-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: clickhouse
spec:
  selector: {app: clickhouse}
  ports:
    - {name: https, port: 8443}
    - {name: native, port: 9440}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: clickhouse
automountServiceAccountToken: false
