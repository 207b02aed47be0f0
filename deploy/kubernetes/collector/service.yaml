apiVersion: v1
kind: Service
metadata:
  name: collector
spec:
  selector: {app.kubernetes.io/name: jobtrace-collector}
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
