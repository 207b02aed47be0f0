apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobtrace-watcher
spec:
  # A second one would only repeat the first one's spans.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: jobtrace-watcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobtrace-watcher}
    spec:
      serviceAccountName: jobtrace-watcher
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watcher
          image: jobtrace
          command: [jobtrace, k8s, watch, --all-namespaces]
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.jobtrace:4318"}
            - {name: JOBTRACE_DIR, value: /var/lib/jobtrace}
            - {name: JOBTRACE_KEEP_DAYS, value: "1"}
            - {name: JOBTRACE_KEEP_MB, value: "500"}
          # No CPU limit: a throttled watcher falls behind just when the cluster is busiest.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: journal, mountPath: /var/lib/jobtrace}
      volumes:
        # Spans that wait for the Collector, and the list of Jobs already written, outlive the container here.
        - name: journal
          emptyDir: {sizeLimit: 2Gi}
