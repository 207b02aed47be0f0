"""From journals, through the OpenTelemetry SDK, to an endpoint."""
