# Gateways keep no state, so any of them answers any request. docs/operate/deploy.md makes the secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hecc-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: hecc-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hecc-gateway}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: hecc-cluster
          args:
            - gateway
            - --plan=/etc/hecc/plan/plan.json
            - --listen=:8443
            - --tls-cert=/etc/hecc/tls/tls.crt
            - --tls-key=/etc/hecc/tls/tls.key
            - --token-file=/etc/hecc/clients/token
            - --memory=256MiB
            - --metrics=:9090
            - --nats=tls://nats:4222
            - --nats-ca=/etc/hecc/nats/ca.crt
            - --nats-token-file=/etc/hecc/nats/token
          envFrom:
            - configMapRef: {name: hecc-otel, optional: true}
          ports:
            - {name: https, containerPort: 8443}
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
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m}
            limits: {memory: 320Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: plan, mountPath: /etc/hecc/plan, readOnly: true}
            - {name: tls, mountPath: /etc/hecc/tls, readOnly: true}
            - {name: clients, mountPath: /etc/hecc/clients, readOnly: true}
            - {name: nats, mountPath: /etc/hecc/nats, readOnly: true}
      volumes:
        - {name: plan, configMap: {name: hecc-plan}}
        - {name: tls, secret: {secretName: hecc-gateway-tls}}
        - {name: clients, secret: {secretName: hecc-clients}}
        - {name: nats, secret: {secretName: hecc-nats}}
---
apiVersion: v1
kind: Service
metadata:
  name: hecc-gateway
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: hecc-gateway}
  ports:
    - {name: https, port: 443, targetPort: https}
