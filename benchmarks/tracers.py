"""jobtrace and its peers, each in an environment of its own, all sending to a sink on loopback and nowhere else."""

import contextlib
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.startup import bare_python, installed_python
from tests.support.envs import python_with

SDK_BY_HAND = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
# A queue that drops nothing, so that every span's export is paid for.
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=1_000_000))
"""
SDK_SPANS = """
from opentelemetry import trace
provider = globals().get("provider") or trace.get_tracer_provider()
tracer, flush = provider.get_tracer("benchmark"), provider.force_flush
span = lambda name, rows: tracer.start_as_current_span(name, attributes={"rows": rows})
"""
DDTRACE_SPANS = """
from ddtrace.trace import tracer
flush = tracer.flush

def span(name, rows):
    started = tracer.trace(name)
    started.set_tag("rows", rows)
    return started
"""
SENTRY = """
import sentry_sdk
sentry_sdk.init(traces_sample_rate=1.0, send_client_reports=False, auto_session_tracking=False)
"""
SENTRY_SPANS = """
flush = sentry_sdk.flush
span = lambda name, rows: sentry_sdk.start_span(name=name, attributes={"rows": rows})
"""
JOBTRACE_SPANS = """
import jobtrace
span = lambda name, rows: jobtrace.span(name, rows=rows)
flush = lambda: None
"""


@dataclass(frozen=True)
class Tracer:
    # An interpreter, with any launcher in front of it.
    command: list
    environ: dict
    # Code that turns it on.
    setup: str = ""
    # Code that defines span(name, rows) and flush().
    spans: str = ""


@contextlib.contextmanager
def sink():
    """Accepts anything. Gives an HTTP port, and a UDP port for ddtrace's metrics."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = b"" if self.path == "/v1/traces" else b"{}"
            with contextlib.suppress(OSError):
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, udp.getsockname()[1]
        finally:
            server.shutdown()


def environments():
    """The interpreters, by name. This is the only step that needs the network."""

    def peer(name, *requirements):
        return python_with(f"peer-{name}", *requirements, "psycopg2-binary", install=("--compile-bytecode",))

    otel_packages = ("opentelemetry-distro", "opentelemetry-exporter-otlp", "opentelemetry-instrumentation-psycopg2")
    peers = {"otel": otel_packages, "ddtrace": ["ddtrace"], "sentry": ["sentry-sdk"]}
    return {"bare": bare_python(), "jobtrace": installed_python(), **{name: peer(name, *peers[name]) for name in peers}}


def all_tracers(pythons, jobs, port, udp_port):
    otel, ddtrace, sentry, installed = (pythons[name] for name in ("otel", "ddtrace", "sentry", "jobtrace"))
    url = f"http://127.0.0.1:{port}"
    plain = {name: value for name, value in jobs.env(JOBTRACE=None).items() if not name.startswith(("DD_", "SENTRY_"))}
    otlp = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    otel_environ = {
        **plain,
        **otlp,
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_EXPERIMENTAL_RESOURCE_DETECTORS": "otel",
        "OTEL_BSP_MAX_QUEUE_SIZE": "1000000",
    }
    ddtrace_environ = {
        **plain,
        "DD_TRACE_AGENT_URL": url,
        "DD_DOGSTATSD_URL": f"udp://127.0.0.1:{udp_port}",
        "DD_INSTRUMENTATION_TELEMETRY_ENABLED": "false",
        "DD_REMOTE_CONFIGURATION_ENABLED": "false",
        "DD_CRASHTRACKING_ENABLED": "false",
        "DD_RUNTIME_METRICS_ENABLED": "false",
        "DD_SYMBOL_DATABASE_UPLOAD_ENABLED": "false",
    }
    sentry_environ = {**plain, "SENTRY_DSN": f"http://key@127.0.0.1:{port}/1", "SENTRY_RELEASE": "benchmark"}
    return {
        "bare": Tracer([pythons["bare"]], plain),
        "jobtrace": Tracer([installed], jobs.env(), spans=JOBTRACE_SPANS),
        "jobtrace with an endpoint": Tracer([installed], jobs.env(**otlp), spans=JOBTRACE_SPANS),
        "opentelemetry-instrument": Tracer(
            [otel.with_name("opentelemetry-instrument"), otel], otel_environ, spans=SDK_SPANS
        ),
        "SDK by hand": Tracer([otel], otel_environ, SDK_BY_HAND, SDK_SPANS),
        "ddtrace-run": Tracer([ddtrace.with_name("ddtrace-run"), ddtrace], ddtrace_environ, spans=DDTRACE_SPANS),
        "sentry-sdk": Tracer([sentry], sentry_environ, SENTRY, SENTRY_SPANS),
    }
