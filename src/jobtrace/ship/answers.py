"""What a collector's reply means for the spans that were sent."""

import math
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import IntEnum

import requests

from jobtrace.store.web import failure_of, is_web_page

_ADVICE_PORTS = "check the endpoint: OTLP over HTTP is usually on port 4318, and over gRPC on 4317"
_ADVICE_LOGIN = "check the credentials in OTEL_EXPORTER_OTLP_HEADERS"
ADVICE_TLS = "set OTEL_EXPORTER_OTLP_CERTIFICATE to the server's CA, or use http:// if it has no TLS"
ADVICE_DOWN = f"start the collector, or {_ADVICE_PORTS}"
_ADVICE_LOG = "see the collector's log"


class Verdict(IntEnum):
    """From best to worst."""

    ACCEPTED = 0
    # OTLP forbids sending these again unchanged.
    REFUSED = 1
    TOO_LARGE = 2
    # Nothing is wrong with the spans. A refused login is one of these, since it can be mended.
    LATER = 3


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reason: str = ""
    advice: str = ""
    retry_after_s: float = 0.0
    # How many spans of an accepted request the server dropped. It doesn't say which.
    rejected: int = 0


def partly_accepted(rejected: int, message: str) -> Answer:
    if rejected <= 0:
        return Answer(Verdict.ACCEPTED)
    return Answer(Verdict.ACCEPTED, f"dropped some spans ({message[:200]})", _ADVICE_LOG, rejected=rejected)


def of_http_error(error: Exception) -> Answer:
    advice = ADVICE_TLS if isinstance(error, requests.exceptions.SSLError) else ADVICE_DOWN
    return Answer(Verdict.LATER, failure_of(error), advice)


def of_http(response: requests.Response) -> Answer:
    status = response.status_code
    reason = f"answered {status} {response.reason}".strip()
    if status < 300:
        if is_web_page(response):
            return Answer(Verdict.LATER, "answered with a web page, so it isn't a collector", _ADVICE_PORTS)
        return _of_otlp_success(response)
    if status == 413:
        return Answer(Verdict.TOO_LARGE, reason, "raise the collector's limit on the size of a request")
    if status in (400, 422):
        return Answer(Verdict.REFUSED, reason, _ADVICE_LOG)
    if status in (401, 403, 407):
        return Answer(Verdict.LATER, reason, _ADVICE_LOGIN)
    if status < 500 and status not in (408, 429):
        return Answer(Verdict.LATER, reason, _ADVICE_PORTS)
    return Answer(Verdict.LATER, reason, _ADVICE_LOG, _retry_after(response.headers.get("Retry-After", "")))


def _of_otlp_success(response: requests.Response) -> Answer:
    if not response.content or "protobuf" not in response.headers.get("Content-Type", ""):
        return Answer(Verdict.ACCEPTED)
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    try:
        partial = ExportTraceServiceResponse.FromString(response.content).partial_success
    except DecodeError:
        return Answer(Verdict.ACCEPTED)
    return partly_accepted(partial.rejected_spans, partial.error_message)


def _retry_after(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0.0
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0


def of_grpc_error(code: str, details: str, retry_after_s: float | None) -> Answer:
    reason = f"answered {code}"
    if code == "INVALID_ARGUMENT":
        return Answer(Verdict.REFUSED, reason, _ADVICE_LOG)
    if code == "RESOURCE_EXHAUSTED" and retry_after_s is None and "larger than max" in details:
        return Answer(Verdict.TOO_LARGE, reason, "raise the collector's max_recv_msg_size_mib")
    if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        return Answer(Verdict.LATER, reason, _ADVICE_LOGIN)
    if code == "UNAVAILABLE" and "handshake" in details.lower():
        return Answer(Verdict.LATER, "failed the TLS handshake", ADVICE_TLS)
    if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "UNIMPLEMENTED"):
        return Answer(Verdict.LATER, f"can't be reached ({code})", ADVICE_DOWN, retry_after_s or 0.0)
    return Answer(Verdict.LATER, reason, _ADVICE_LOG, retry_after_s or 0.0)
