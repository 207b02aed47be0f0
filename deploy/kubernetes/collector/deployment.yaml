apiVersion: apps/v1
kind: Deployment
metadata:
  name: collector
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: jobtrace-collector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobtrace-collector}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otel/opentelemetry-collector:0.150.1
          # Or jaeger.yaml with JAEGER_ENDPOINT, or both.yaml.
          args: [--config=/etc/collector/tempo.yaml]
          env:
            - {name: TEMPO_ENDPOINT, value: "tempo.monitoring:4317"}
            - {name: OTLP_GRPC_LISTEN, value: ":4317"}
            - {name: OTLP_HTTP_LISTEN, value: ":4318"}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          readinessProbe:
            tcpSocket: {port: otlp-http}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/collector, readOnly: true}
      volumes:
        - name: config
          configMap: {name: collector-config}
