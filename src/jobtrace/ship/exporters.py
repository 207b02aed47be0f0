"""The destinations that the OTEL_* variables name: how spans are encoded for each, and how they get there."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from jobtrace.core import names
from jobtrace.core.model import JobtraceError, Span
from jobtrace.record.journal.outbox import exporter_names
from jobtrace.ship.answers import Answer, Verdict
from jobtrace.ship.sdk_spans import to_sdk
from jobtrace.ship.transports import Grpc, Http, otlp_setting, timeout_s
from jobtrace.store import zipkin
from jobtrace.store.web import without_secrets

# What nginx takes by default, and a quarter of gRPC's limit.
MAX_REQUEST_BYTES = 1 << 20

Encoder = Callable[[Sequence[Span]], Iterator[bytes]]


class Exporter:
    def __init__(self, endpoint: str, encode: Encoder, connect: Callable[[], Http | Grpc]) -> None:
        self.endpoint = without_secrets(endpoint)
        self._encode = encode
        self._connect = connect
        self._transport: Http | Grpc | None = None

    def prepare(self) -> Http | Grpc:
        if self._transport is None:
            try:
                list(self._encode([]))
                self._transport = self._connect()
            except (JobtraceError, ModuleNotFoundError):
                raise
            except Exception as error:
                raise JobtraceError(
                    f"the exporter for {self.endpoint} can't be set up ({type(error).__name__}); "
                    "check the OTEL_EXPORTER_* variables"
                ) from error
        return self._transport

    def send(self, spans: Sequence[Span]) -> Answer:
        answer = self._send(spans)
        if answer.verdict >= Verdict.SLOW:
            # A new connection looks the name up again, and has no back-off of its own.
            self.close()
        return replace(answer, reason=f"{self.endpoint} {answer.reason}") if answer.reason else answer

    def _send(self, spans: Sequence[Span]) -> Answer:
        transport = self.prepare()
        try:
            bodies = list(self._encode(spans))
        except (ValueError, TypeError, OverflowError, RecursionError):
            # Halving such a batch finds the span at fault.
            return Answer(Verdict.TOO_LARGE, "was not sent a span that can't be encoded")
        if len(spans) > 1 and max(map(len, bodies)) > MAX_REQUEST_BYTES:
            return Answer(Verdict.TOO_LARGE)
        for body in bodies:
            answer = transport.send(body)
            if answer.verdict is not Verdict.ACCEPTED:
                break
        return answer

    def close(self) -> None:
        if self._transport is not None:
            self._transport.close()
            self._transport = None


def _as_otlp(spans: Sequence[Span]) -> Iterator[bytes]:
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    yield encode_spans(to_sdk(spans)).SerializePartialToString()


def _as_zipkin(spans: Sequence[Span]) -> Iterator[bytes]:
    """A request for each service, since the encoder gives all its spans the same one."""
    from opentelemetry.exporter.zipkin.json.v2 import JsonV2Encoder
    from opentelemetry.exporter.zipkin.node_endpoint import NodeEndpoint

    for service, group in groupby(sorted(spans, key=_service), _service) if spans else [("", ())]:
        node = NodeEndpoint()
        node.service_name = service or node.service_name
        # With no limit on a tag's length.
        yield JsonV2Encoder(0).serialize(to_sdk(map(zipkin.pack, group)), node).encode()  # type: ignore[arg-type]


def _service(span: Span) -> str:
    return str(span.resource.get(names.SERVICE_NAME, ""))


def from_environment() -> list[Exporter]:
    """Empty when nothing is to be sent."""
    return [_zipkin() if name == "zipkin" else _otlp() for name in exporter_names(os.environ)]


def _zipkin() -> Exporter:
    url = os.environ.get("OTEL_EXPORTER_ZIPKIN_ENDPOINT") or "http://localhost:9411/api/v2/spans"
    timeout = timeout_s(os.environ.get("OTEL_EXPORTER_ZIPKIN_TIMEOUT", ""))
    return Exporter(url, _as_zipkin, partial(Http, url, "application/json", timeout))


def _otlp() -> Exporter:
    for name in ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"):
        path = otlp_setting(name)
        if path and not os.access(path, os.R_OK):
            raise JobtraceError(f"can't read {path}, which OTEL_EXPORTER_OTLP_{name} names")
    protocol, endpoint = otlp_setting("PROTOCOL").lower(), otlp_setting("ENDPOINT")
    if protocol == "grpc" or (not protocol and "otlp_proto_grpc" in os.environ.get("OTEL_TRACES_EXPORTER", "")):
        endpoint = endpoint or "http://localhost:4317"
        return Exporter(endpoint, _as_otlp, partial(Grpc, endpoint))
    # Python's SDK has no JSON encoding, and a server that takes it takes protobuf at the same address.
    if protocol not in ("", "http/protobuf", "http/json"):
        raise JobtraceError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or grpc")
    endpoint = endpoint or "http://localhost:4318"
    is_whole = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    url = endpoint if is_whole else f"{endpoint.removesuffix('/')}/v1/traces"
    # The path is added even to one that has it, as the specification says. Messages should show that mistake.
    return Exporter(url if url.endswith(2 * "/v1/traces") else endpoint, _as_otlp, partial(Http.for_otlp, url))
