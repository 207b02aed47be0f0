"""An OTLP receiver on loopback, over HTTP or gRPC, that decodes with opentelemetry-proto and can misbehave."""

import contextlib
import gzip
import os
import signal
import ssl
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from jobtrace.core import names
from jobtrace.core.model import Event, Link, Span, Trace
from tests.support.needs import wait_until


@dataclass
class Reply:
    """`status` is HTTP's; over gRPC its nearest code is sent."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    # How many of the request's spans to drop, as a partial success.
    rejected: int = 0
    hang: bool = False
    # Sent as a RetryInfo among the status's details.
    retry_s: int = 0
    delay_s: float = 0


@dataclass
class Request:
    headers: dict
    # Decompressed.
    body: bytes
    spans: list
    status: int = 0


class Receiver:
    """Use as a context manager, and give a job `**receiver.environ`.

    `reply` is a Reply, or a function from a Request to one. `tls` is the paths of a certificate and its key,
    which clients must present too.
    """

    def __init__(self, protocol="http/protobuf", port=0, reply=None, tls=None):
        self.protocol = protocol
        self.port = port
        self.reply = reply or Reply()
        self.requests = []
        # Every span that was accepted, with repeats.
        self.spans = []
        # These come after the job has gone, so they are kept apart from the requests and spans that tests count.
        self.verdicts = []
        self.verdict_reply = Reply()
        self._tls = tls
        self._stopping = threading.Event()

    def __enter__(self):
        self._stop = self._serve_grpc() if self.protocol == "grpc" else self._serve_http()
        return self

    def __exit__(self, *exception):
        self._stopping.set()
        self._stop()

    @property
    def endpoint(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def environ(self):
        """With a flush timeout that a loaded machine can meet."""
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.endpoint,
            "OTEL_EXPORTER_OTLP_PROTOCOL": self.protocol,
            "JOBTRACE_FLUSH_TIMEOUT": "120",
        }

    def received_bytes(self):
        return b"".join(request.body for request in self.requests)

    def traces(self):
        """As recorded: without the attribute that the shipper adds for backends."""
        by_trace = {}
        for span in list(self.spans):
            attributes = {key: value for key, value in span.attributes.items() if key != names.SELF_S}
            by_trace.setdefault(span.trace_id, []).append(replace(span, attributes=attributes))
        return [Trace(spans) for spans in by_trace.values()]

    def trace(self):
        (trace,) = self.traces()
        return trace

    def assert_one_content_per_id(self):
        first = {}
        for request in self.requests:
            for span in request.spans:
                assert first.setdefault((span.trace_id, span.span_id), span) == span

    def wait_for(self, trace):
        """Wait for every span of `trace`, from the journal, and check that the two are the same."""
        wanted = {span.span_id for span in trace.spans if not span.flag(names.PLACEHOLDER)}
        wanted -= {trace.root.span_id} if trace.root_is_implied else set()
        wait_until(lambda: wanted <= {span.span_id for span in list(self.spans)}, "the run's spans")
        (received,) = [other for other in self.traces() if other.trace_id == trace.trace_id]
        assert_same(received, trace)
        self.assert_one_content_per_id()

    def _take(self, headers, body):
        request = Request(headers, body, decode(body))
        if [span.name for span in request.spans] == [names.RUN_VERDICT]:
            reply = self.verdict_reply
            self.verdicts += request.spans
            return reply, service.ExportTraceServiceResponse()
        self.requests.append(request)
        reply = self.reply(request) if callable(self.reply) else self.reply
        response = service.ExportTraceServiceResponse()
        self._stopping.wait(reply.delay_s)
        if reply.hang:
            self._stopping.wait()
            reply = Reply(503)
        if reply.status == 200:
            self.spans += request.spans[reply.rejected :]
            if reply.rejected:
                response.partial_success.rejected_spans = min(reply.rejected, len(request.spans))
                response.partial_success.error_message = "over the quota"
        request.status = reply.status
        return reply, response

    def _serve_http(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers["Content-Length"])
                body = self.rfile.read(length)
                if len(body) < length:
                    return
                if urlsplit(self.path).path != "/v1/traces":
                    return self.send_error(404)
                unpack = {"gzip": gzip.decompress, "deflate": zlib.decompress}.get(self.headers["Content-Encoding"])
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply, response = receiver._take(headers, unpack(body) if unpack else body)
                payload = (_with_retry_info(reply) if reply.retry_s else response).SerializeToString()
                with contextlib.suppress(OSError):
                    self.send_response(reply.status)
                    usual = {"Content-Type": "application/x-protobuf", "Content-Length": len(payload)}
                    for name, value in {**usual, **reply.headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(payload)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._tls)
            context.load_verify_locations(self._tls[0])
            context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.port = server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return lambda: (server.shutdown(), server.server_close())

    def _serve_grpc(self):
        import grpc

        codes = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 413: "RESOURCE_EXHAUSTED", 429: "RESOURCE_EXHAUSTED"}
        codes[500] = "INTERNAL"

        def export(body, context):
            reply, response = self._take(dict(context.invocation_metadata()), body)
            if reply.retry_s:
                context.set_trailing_metadata(
                    [("grpc-status-details-bin", _with_retry_info(reply).SerializeToString())]
                )
            if reply.status != 200:
                details = "message larger than max" if reply.status == 413 else "not now"
                context.abort(grpc.StatusCode[codes.get(reply.status, "UNAVAILABLE")], details)
            return response.SerializeToString()

        handlers = {"Export": grpc.unary_unary_rpc_method_handler(export)}
        name = "opentelemetry.proto.collector.trace.v1.TraceService"
        server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(name, handlers)])
        address = f"127.0.0.1:{self.port}"
        if self._tls:
            certificate, key = (path.read_bytes() for path in self._tls)
            self.port = server.add_secure_port(
                address, grpc.ssl_server_credentials([(key, certificate)], certificate, True)
            )
        else:
            self.port = server.add_insecure_port(address)
        server.start()
        return lambda: server.stop(0).wait()


def _with_retry_info(reply):
    status = Status(code=8, message="not now")
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": reply.retry_s}))
    return status


def decode(body):
    spans = []
    for group in service.ExportTraceServiceRequest.FromString(body).resource_spans:
        resource = _attributes(group.resource.attributes)
        spans += [_span(span, resource) for scope in group.scope_spans for span in scope.spans]
    return spans


def _span(span, resource):
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.kind,
        _attributes(span.attributes),
        resource,
        span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
        tuple(Link(link.trace_id.hex(), link.span_id.hex(), _attributes(link.attributes)) for link in span.links),
        tuple(Event(event.time_unix_nano, event.name, _attributes(event.attributes)) for event in span.events),
    )


def _attributes(pairs):
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    return kind and getattr(value, kind)


def assert_same(trace, expected):
    assert {span.span_id: span.name for span in trace.spans} == {span.span_id: span.name for span in expected.spans}
    for span in expected.spans:
        assert trace.by_id[span.span_id] == span, f"\n{trace.by_id[span.span_id]}\nis not\n{span}"


def shipper_pids(jobs):
    """The shippers that serve this test's journal folder, and so were started by its jobs."""
    pids = []
    for lock in jobs.journals.path.glob("outbox/*/lock"):
        with contextlib.suppress(FileNotFoundError), open(lock, "r+") as file:
            try:
                os.lockf(file.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                pids += map(int, file.read().split())
    return pids


def stop_shippers(jobs):
    """Not for jobs in a pid namespace of their own, where the lock's pid means something else."""
    for pid in shipper_pids(jobs):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not shipper_pids(jobs), "the shippers' end")
