# Makes the tables and registers the admin's token. The services restart until it has done so.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 20 # ClickHouse may still be starting
  ttlSecondsAfterFinished: 60 # a Job cannot be changed, so it must be gone before the next release is applied
  template:
    metadata:
      labels: {app: migrate, role: operator}
    spec:
      restartPolicy: OnFailure
      serviceAccountName: migrate
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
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
                secretKeyRef: {name: passwords, key: admin-token}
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
      volumes:
        - name: tls
          secret: {secretName: benchgate-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate
automountServiceAccountToken: false
