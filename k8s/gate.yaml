apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
spec:
  replicas: 2
  selector:
    matchLabels: {app: gate}
  template:
    metadata:
      labels: {app: gate, role: service}
    spec:
      serviceAccountName: gate
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 45
      # Makes the tables and registers the admin's token. A Job could not be given another image by applying again.
      initContainers:
        - name: migrate
          image: benchgate
          args: [migrate]
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: BENCHGATE_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: clickhouse}
            - name: BENCHGATE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: passwords, key: admin-token, optional: true}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: gate
          image: benchgate
          args: [serve, gate, "--http=0.0.0.0:7421"]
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
            - {name: pages, containerPort: 7421}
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
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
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
  name: gate
spec:
  selector: {app: gate}
  ports:
    - {name: grpc, port: 7420}
    - {name: pages, port: 7421}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gate
automountServiceAccountToken: false
