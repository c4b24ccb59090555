# A place to run `benchgate backup`, also while the services are stopped. Scale it to 1 when it is needed.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolbox
spec:
  replicas: 0
  selector:
    matchLabels: {app: toolbox}
  template:
    metadata:
      labels: {app: toolbox, role: operator}
    spec:
      serviceAccountName: toolbox
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 1
      containers:
        - name: toolbox
          image: benchgate
          command: [sleep, infinity]
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: BENCHGATE_CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: clickhouse}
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
  name: toolbox
automountServiceAccountToken: false
