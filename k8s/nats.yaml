# One server is enough: the store is the truth, and the sweeps make up for whatever the bus loses.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 1
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      serviceAccountName: nats
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2.12-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: nats}
            # NATS parses a variable's value, and would take a password such as 4e2f for a number.
            - name: QUOTED_PASSWORD
              value: '"$(NATS_PASSWORD)"'
          ports:
            - {name: client, containerPort: 4222}
          startupProbe:
            httpGet: {path: /healthz, port: 8222}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: 8222}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
        - name: tls
          secret: {secretName: nats-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nats
automountServiceAccountToken: false
