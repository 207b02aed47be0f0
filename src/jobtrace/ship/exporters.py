"""OpenTelemetry's exporters, set up from the standard variables, with the server's real answer kept.

An exporter reports only success or failure, and retries for up to a minute on its own. The shipper has to know why a
request failed, and to stay free to answer a job that is waiting to exit. So it listens at each exporter's transport,
and tells the exporter that all went well.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import requests
from opentelemetry.sdk.trace.export import SpanExporter

from jobtrace import conventions as names
from jobtrace.model import JobtraceError, Span
from jobtrace.record.shipping import exporter_names
from jobtrace.ship import answers
from jobtrace.ship.answers import Answer, Verdict
from jobtrace.ship.sdk_spans import to_sdk
from jobtrace.store import zipkin
from jobtrace.store.web import without_secrets

# Halving such a batch finds the span at fault.
_NOT_ENCODED = Answer(Verdict.TOO_LARGE, "was not sent a span that can't be encoded")


def _otlp_setting(name: str) -> str:
    environ = os.environ
    return (environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def _timeout_s(text: str) -> float:
    """The specification counts milliseconds, and Python's SDK seconds. Users follow either."""
    try:
        value = float(text)
    except ValueError:
        return 10
    if not 0 < value < 1e9:
        return 10
    return value / 1000 if value >= 100 else value


class Exporter:
    """One destination."""

    def __init__(self, endpoint: str) -> None:
        self.endpoint = without_secrets(endpoint)
        self.answer = _NOT_ENCODED
        self._exporter: SpanExporter | None = None

    def _create(self) -> SpanExporter:
        raise NotImplementedError

    def prepare(self) -> SpanExporter:
        if self._exporter is None:
            try:
                self._exporter = self._create()
            except JobtraceError:
                raise
            except Exception as error:
                raise JobtraceError(
                    f"the exporter for {self.endpoint} can't be set up ({type(error).__name__}); "
                    "check the OTEL_EXPORTER_* variables"
                ) from error
        return self._exporter

    def send(self, spans: Sequence[Span]) -> Answer:
        exporter = self.prepare()
        self.answer = _NOT_ENCODED
        try:
            exporter.export(to_sdk(spans))
        except (ValueError, TypeError, OverflowError, RecursionError):
            self.answer = _NOT_ENCODED
        answer = self.answer
        if answer.verdict is Verdict.LATER:
            # A new connection looks the name up again, and has no back-off of its own.
            self.close()
        return replace(answer, reason=f"{self.endpoint} {answer.reason}") if answer.reason else answer

    def close(self) -> None:
        if self._exporter is not None:
            self._exporter.shutdown()
            self._exporter = None


class _ListeningSession(requests.Session):
    def __init__(self, owner: Exporter) -> None:
        super().__init__()
        self._owner = owner
        self._merged: dict[str, Any] = {}

    def merge_environment_settings(self, *args: Any, **options: Any) -> Any:
        """requests would search the whole environment for proxies twice a request. The shipper's never changes."""
        key = repr((args, options))
        if key not in self._merged:
            self._merged[key] = super().merge_environment_settings(*args, **options)
        return self._merged[key]

    def request(self, *args: Any, **options: Any) -> requests.Response:
        # Following a redirect would turn the POST into a GET, whose success means nothing.
        options["allow_redirects"] = False
        # Left to itself, requests prefers REQUESTS_CA_BUNDLE to the session's certificate.
        options.setdefault("verify", self.verify)
        try:
            self._owner.answer = answers.of_http(super().request(*args, **options))
        except (OSError, ValueError) as error:
            self._owner.answer = answers.of_http_error(error)
        success = requests.Response()
        success.status_code = 200
        return success


class _ListeningStub:
    def __init__(self, owner: Exporter, stub: Any) -> None:
        self._owner = owner
        self._stub = stub

    def Export(self, **options: Any) -> None:
        import grpc
        from google.rpc.error_details_pb2 import RetryInfo

        try:
            partial = self._stub.Export(**options).partial_success
            self._owner.answer = answers.partly_accepted(partial.rejected_spans, partial.error_message)
        except grpc.RpcError as error:
            info = dict(error.trailing_metadata() or ()).get("google.rpc.retryinfo-bin")
            delay = None if info is None else RetryInfo.FromString(info).retry_delay.ToMilliseconds() / 1000
            self._owner.answer = answers.of_grpc_error(error.code().name, error.details() or "", delay)
        except ValueError:
            self._owner.answer = Answer(Verdict.LATER, "can't be sent these headers: gRPC forbids one of them")


class _OtlpHttp(Exporter):
    def _create(self) -> SpanExporter:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        return OTLPSpanExporter(session=_ListeningSession(self), timeout=_timeout_s(_otlp_setting("TIMEOUT")))


class _OtlpGrpc(Exporter):
    def _create(self) -> SpanExporter:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

        exporter: Any = OTLPSpanExporter(timeout=_timeout_s(_otlp_setting("TIMEOUT")))
        # There is no public way to the channel.
        exporter._client = _ListeningStub(self, exporter._client)
        created: SpanExporter = exporter
        return created


class _Zipkin(Exporter):
    def _create(self) -> SpanExporter:
        try:
            from opentelemetry.exporter.zipkin.json import ZipkinExporter
        except ImportError as error:
            raise JobtraceError("OTEL_TRACES_EXPORTER=zipkin needs `pip install 'jobtrace[zipkin]'`") from error
        timeout: Any = _timeout_s(os.environ.get("OTEL_EXPORTER_ZIPKIN_TIMEOUT", ""))
        return ZipkinExporter(session=_ListeningSession(self), timeout=timeout)

    def send(self, spans: Sequence[Span]) -> Answer:
        # This exporter gives a whole request the service of its first span.
        groups = [list(group) for _, group in groupby(sorted(spans, key=_service), _service)] or [[]]
        for group in groups:
            answer = super().send([zipkin.pack(span) for span in group])
            if answer.verdict is not Verdict.ACCEPTED:
                break
        return answer


def _service(span: Span) -> str:
    return str(span.resource.get(names.SERVICE_NAME, ""))


def from_environment() -> list[Exporter]:
    """The destinations that the OTEL_* variables name. Empty when nothing is to be sent."""
    exporters: list[Exporter] = []
    for name in exporter_names(os.environ):
        if name == "zipkin":
            endpoint = os.environ.get("OTEL_EXPORTER_ZIPKIN_ENDPOINT") or "http://localhost:9411/api/v2/spans"
            exporters.append(_Zipkin(endpoint))
        else:
            exporters.append(_otlp())
    return exporters


def _otlp() -> Exporter:
    for name in ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"):
        path = _otlp_setting(name)
        if path and not os.access(path, os.R_OK):
            raise JobtraceError(f"can't read {path}, which OTEL_EXPORTER_OTLP_{name} names")
    protocol = _otlp_setting("PROTOCOL").lower()
    if protocol == "grpc" or (not protocol and "otlp_proto_grpc" in os.environ.get("OTEL_TRACES_EXPORTER", "")):
        return _OtlpGrpc(_otlp_setting("ENDPOINT") or "http://localhost:4317")
    # Python's SDK has no JSON encoding, and a server that takes it takes protobuf at the same address.
    if protocol in ("", "http/protobuf", "http/json"):
        return _OtlpHttp(_otlp_setting("ENDPOINT") or "http://localhost:4318")
    raise JobtraceError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or grpc")
