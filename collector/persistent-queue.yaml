# An overlay that keeps the sending queue on disk, so that it survives the Collector's restart.
# It needs file_storage, from the contrib distribution:
#
#   otelcol-contrib --config collector/tempo.yaml --config collector/persistent-queue.yaml
extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-/var/lib/otelcol/queue}
    create_directory: true

# Both are named so that this fits each of the three configs. One that no pipeline uses is never started.
exporters:
  otlp_grpc/tempo:
    endpoint: ${env:TEMPO_ENDPOINT:-tempo:4317}
    sending_queue:
      storage: file_storage
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT:-jaeger:4317}
    sending_queue:
      storage: file_storage

service:
  extensions: [file_storage]
