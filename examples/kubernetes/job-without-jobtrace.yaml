# Traces a Job whose image doesn't have jobtrace. An init container copies it in, and one mounted .pth file puts it
# last on Python's path, so the image's own packages and PYTHONPATH stay as they are.
apiVersion: batch/v1
kind: Job
metadata:
  name: untouched-image
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: copy-jobtrace
          # Built for the same minor version of Python as the main image.
          image: registry.example.com/jobtrace
          command:
            - sh
            - -ec
            - |
              cp -r --preserve=timestamps /opt/jobtrace/lib/python*/site-packages /jobtrace/packages
              { echo /jobtrace/packages; cat /jobtrace/packages/zz_jobtrace.pth; } >/jobtrace/zz_jobtrace.pth
          volumeMounts:
            - {name: jobtrace, mountPath: /jobtrace}
      containers:
        - name: main
          image: python:3.12-slim
          command: [python, -c, "import sqlite3; sqlite3.connect(':memory:').execute('SELECT 1')"]
          env:
            - {name: JOBTRACE, value: "1"}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.jobtrace:4318"}
            - name: JOBTRACE_RUN_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          volumeMounts:
            - {name: jobtrace, mountPath: /jobtrace, readOnly: true}
            # The folder that `python -c "import site; print(site.getsitepackages()[0])"` prints in the image.
            - name: jobtrace
              subPath: zz_jobtrace.pth
              mountPath: /usr/local/lib/python3.12/site-packages/zz_jobtrace.pth
              readOnly: true
      volumes:
        - name: jobtrace
          emptyDir: {}
