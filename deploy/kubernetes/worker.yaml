# Each pod is a generated server in an SGX enclave, and the worker that feeds it. It is ready once the
# model's owner has provisioned the enclave. docs/operate/deploy.md makes the secrets, and sizes the server.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hecc-worker
spec:
  replicas: 2
  serviceName: hecc-worker
  # A pod that waits for its owner must not hold up the start of the next.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: hecc-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hecc-worker}
      annotations:
        # Intel's webhook then mounts the socket of the node's quoting service.
        sgx.intel.com/quote-provider: aesmd
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A job that takes longer than this is left to another worker.
      terminationGracePeriodSeconds: 600
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: hecc-server
          ports:
            - {name: enclave, containerPort: 8443}
          # Making an enclave and loading its weights can take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: enclave, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: enclave, scheme: HTTPS}
            periodSeconds: 30
            timeoutSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: enclave, scheme: HTTPS}
            timeoutSeconds: 10
          resources:
            limits:
              cpu: "4"
              memory: 5Gi
              sgx.intel.com/epc: 1Gi
              sgx.intel.com/enclave: "1"
          securityContext:
            # Root owns /dev/sgx_enclave, whose group differs between nodes.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /enclave/data}
            - {name: settings, mountPath: /enclave/data/settings.json, subPath: settings.json, readOnly: true}
            - {name: collateral, mountPath: /enclave/data/collateral, readOnly: true}
        - name: worker
          image: hecc-cluster
          args:
            - worker
            - --server=127.0.0.1:8443
            - --server-token-file=/etc/hecc/server/token
            - --metrics=:9090
            - --nats=tls://nats:4222
            - --nats-ca=/etc/hecc/nats/ca.crt
            - --nats-token-file=/etc/hecc/nats/token
          envFrom:
            - configMapRef: {name: hecc-otel, optional: true}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: server, mountPath: /etc/hecc/server, readOnly: true}
            - {name: nats, mountPath: /etc/hecc/nats, readOnly: true}
      volumes:
        - {name: settings, configMap: {name: hecc-server}}
        - {name: collateral, configMap: {name: hecc-collateral}}
        - {name: server, secret: {secretName: hecc-server}}
        - {name: nats, secret: {secretName: hecc-nats}}
  # This holds the sealed secrets, and by default up to 32 GiB of clients' keys.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 48Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hecc-server
data:
  # The kubelet's probes cannot reach loopback.
  settings.json: |
    {"serve": {"listen": "0.0.0.0:8443"}}
---
apiVersion: v1
kind: Service
metadata:
  name: hecc-worker
spec:
  clusterIP: None
  # A worker that waits has metrics too.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: hecc-worker}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
---
# Other pods reach only the metrics. The owner reaches the enclave through kubectl port-forward.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hecc-worker
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: hecc-worker}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
