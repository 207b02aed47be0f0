"""Where packages are installed, and which one an import needed. The slim distribution brings almost none of them."""

_BY_MODULE = {
    "google.protobuf": "opentelemetry-exporter-otlp-proto-http",
    "google.rpc": "googleapis-common-protos",
    "grpc": "grpcio",
    "markupsafe": "jinja2",
    "opentelemetry.exporter.zipkin": "opentelemetry-exporter-zipkin-json",
    "opentelemetry": "opentelemetry-exporter-otlp-proto-http",
    "google": "opentelemetry-exporter-otlp-proto-http",
    "prometheus_client": "prometheus-client",
    "yaml": "pyyaml",
}


def site_packages_of(file: str) -> str:
    """The folder of that kind which holds a file, or ""."""
    above = file.rpartition("-packages/")[0]
    return f"{above}-packages" if above.rpartition("/")[2] in ("site", "dist") else ""


def lacking(error: ModuleNotFoundError) -> str:
    """One line that says what to install."""
    module = error.name or ""
    package = next((name for start, name in _BY_MODULE.items() if f"{module}.".startswith(f"{start}.")), "")
    package = package or module.partition(".")[0]
    return f"this needs the package {package}, which isn't installed: pip install {package}"
