# A Job for kubectl, in an image that has jobtrace installed. The same three variables serve in a CronJob.
# Its CPU limit makes it slow, and `jobtrace explain JOB-UID --from URL` says by how much.
apiVersion: batch/v1
kind: Job
metadata:
  name: primes
spec:
  completions: 2
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/jobtrace
          command:
            - python
            - -c
            - print(sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(2, 200_000)))
          resources:
            limits: {cpu: 250m, memory: 256Mi}
          env:
            - {name: JOBTRACE, value: "1"}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.jobtrace:4318"}
            # Puts the Job's pods in one trace: the one where the watcher puts its timeline.
            - name: JOBTRACE_RUN_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
