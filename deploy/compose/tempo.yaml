# Tempo 3 in one process, set up for batch jobs. Its defaults suit requests that last seconds.
stream_over_http_enabled: true

server:
  http_listen_port: 3200
  log_level: warn
  # With the querier's limit below, lets a trace of max_bytes_per_trace be read back. The default is 16 MB.
  grpc_server_max_recv_msg_size: 134217728
  grpc_server_max_send_msg_size: 134217728

querier:
  frontend_worker:
    grpc_client_config:
      max_send_msg_size: 134217728

distributor:
  # The default cuts a long statement's text at 2,048 bytes.
  max_attribute_bytes: 16384
  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: 0.0.0.0:4317

live_store:
  # A trace becomes searchable when it has been idle, or has been held this long. The defaults are 5 s and 30 s.
  max_trace_idle: 1s
  max_trace_live: 5s
  flush_check_period: 1s
  wal:
    # Spans that began longer before their arrival than this are missed by searches and metrics of their own time.
    ingestion_time_range_slack: 168h

storage:
  trace:
    backend: local
    # A late span is found in its own time window only once its block has been listed. The default is 5 min.
    blocklist_poll: 30s
    local:
      path: /var/tempo/blocks
    wal:
      path: /var/tempo/wal
      ingestion_time_range_slack: 168h

query_frontend:
  # By default the last 30 s are hidden from every search.
  query_end_cutoff: 0s
  search:
    max_duration: 336h
  metrics:
    max_duration: 336h

overrides:
  defaults:
    global:
      # Past this Tempo drops a trace's later spans, and the root comes last. The default is 5 MB.
      max_bytes_per_trace: 50000000

usage_report:
  reporting_enabled: false
