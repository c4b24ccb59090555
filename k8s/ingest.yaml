apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  replicas: 2
  selector:
    matchLabels: {app: ingest}
  template:
    metadata:
      labels: {app: ingest, role: service}
    spec:
      serviceAccountName: ingest
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 45
      containers:
        - name: ingest
          image: benchgate
          args: [serve, ingest]
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: BENCHGATE_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: clickhouse}
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: nats}
            - name: BENCHGATE_NATS_URL
              value: tls://benchgate:$(NATS_PASSWORD)@nats:4222
          ports:
            - {name: grpc, containerPort: 7420}
          startupProbe:
            grpc: {port: 7422, service: liveness}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            grpc: {port: 7422, service: liveness}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 7422}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # New calls stop coming before the service starts to drain.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: benchgate-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: ingest
spec:
  selector: {app: ingest}
  ports:
    - {name: grpc, port: 7420}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ingest
automountServiceAccountToken: false
