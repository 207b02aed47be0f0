"""OTLP's JSON encoding. It is written as specified, and read in every form that known tools write."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jobtrace.core import names
from jobtrace.core.model import Attributes, Event, Link, Span
from jobtrace.store.fields import identifier, integer, moment, real, text

_KINDS = {"SERVER": names.SERVER, "CLIENT": names.CLIENT, "PRODUCER": names.PRODUCER, "CONSUMER": names.CONSUMER}
_ERROR = 2
_SNAKE_CASE = {
    "resourceSpans": "resource_spans",
    "scopeSpans": "scope_spans",
    "instrumentationLibrarySpans": "instrumentation_library_spans",
    "traceId": "trace_id",
    "spanId": "span_id",
    "parentSpanId": "parent_span_id",
    "startTimeUnixNano": "start_time_unix_nano",
    "endTimeUnixNano": "end_time_unix_nano",
    "timeUnixNano": "time_unix_nano",
}


def encode(spans: Iterable[Span]) -> dict[str, Any]:
    """One export request."""
    groups: dict[int, tuple[Mapping[str, Any], list[dict[str, Any]]]] = {}
    for span in spans:
        groups.setdefault(id(span.resource), (span.resource, []))[1].append(_encode_span(span))
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": _encode_attributes(resource)},
                "scopeSpans": [{"scope": {"name": "jobtrace"}, "spans": encoded}],
            }
            for resource, encoded in groups.values()
        ]
    }


def _encode_span(span: Span) -> dict[str, Any]:
    encoded: dict[str, Any] = {
        "traceId": span.trace_id,
        "spanId": span.span_id,
        **({"parentSpanId": span.parent_id} if span.parent_id else {}),
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": str(span.start),
        "endTimeUnixNano": str(span.end),
        "attributes": _encode_attributes(span.attributes),
        "status": {} if span.error is None else {"code": _ERROR, "message": span.error},
    }
    if span.events:
        encoded["events"] = [
            {"timeUnixNano": str(event.time), "name": event.name, "attributes": _encode_attributes(event.attributes)}
            for event in span.events
        ]
    if span.links:
        encoded["links"] = [
            {"traceId": link.trace_id, "spanId": link.span_id, "attributes": _encode_attributes(link.attributes)}
            for link in span.links
        ]
    return encoded


def _encode_attributes(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": _encode_value(value)} for key, value in attributes.items()]


def _encode_value(value: Any) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        finite = math.isfinite(value)
        return {"doubleValue": value if finite else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")}
    if isinstance(value, list | tuple):
        return {"arrayValue": {"values": [_encode_value(item) for item in value]}}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _encode_attributes(value)}}
    return {} if value is None else {"stringValue": str(value)}


def _field(message: dict[str, Any], name: str) -> Any:
    value = message.get(name)
    return message.get(_SNAKE_CASE[name]) if value is None else value


def resource_spans_of(document: dict[str, Any]) -> Any:
    """None if the document isn't OTLP. Tempo wraps it in `trace` or calls it `batches`; Jaeger wraps it in `result`."""
    for wrapper in ("trace", "result"):
        if isinstance(document.get(wrapper), dict):
            return _field(document[wrapper], "resourceSpans") or []
    return document["batches"] if "batches" in document else _field(document, "resourceSpans")


def decode(resource_spans: Any) -> Iterator[Span]:
    for group in resource_spans:
        resource = _attributes((group.get("resource") or {}).get("attributes"))
        for scope in _field(group, "scopeSpans") or _field(group, "instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield _span(span, resource)


def _span(span: dict[str, Any], resource: Attributes) -> Span:
    start = moment(_field(span, "startTimeUnixNano"), "start time")
    end = moment(_field(span, "endTimeUnixNano") or 0, "end time")
    parent = _field(span, "parentSpanId")
    status = span.get("status") or {}
    failed = _enum(status.get("code"), "STATUS_CODE_") in (str(_ERROR), "ERROR")
    return Span(
        identifier(_field(span, "traceId"), 32, "trace id"),
        identifier(_field(span, "spanId"), 16, "span id"),
        identifier(parent, 16, "parent id") if parent else "",
        text(span.get("name")),
        start,
        max(end, start),
        kind_of(span.get("kind")),
        _attributes(span.get("attributes")) | ({names.RUNNING: True} if start and not end else {}),
        resource,
        text(status.get("message")) if failed else None,
        tuple(map(_link, span.get("links") or ())),
        tuple(map(_event, span.get("events") or ())),
    )


def _enum(value: Any, prefix: str) -> str:
    """From a number, or a name with or without its prefix."""
    return str(value).strip().upper().removeprefix(prefix).removesuffix(".0")


def kind_of(kind: Any) -> int:
    name = _enum(kind, "SPAN_KIND_")
    return int(name) if name in ("2", "3", "4", "5") else _KINDS.get(name, names.INTERNAL)


def _link(link: dict[str, Any]) -> Link:
    return Link(
        identifier(_field(link, "traceId") or "0", 32, "link's trace id"),
        identifier(_field(link, "spanId") or "0", 16, "link's span id"),
        _attributes(link.get("attributes")),
    )


def _event(event: dict[str, Any]) -> Event:
    time = moment(_field(event, "timeUnixNano") or 0, "event time")
    return Event(time, text(event.get("name")), _attributes(event.get("attributes")))


def _attributes(pairs: Any) -> Attributes:
    return {text(pair.get("key")): _value(pair.get("value")) for pair in pairs or ()}


def _value(wrapped: dict[str, Any] | None) -> Any:
    for field, value in (wrapped or {}).items():
        if value is None:
            continue
        kind = field.removesuffix("Value").removesuffix("_value")
        if kind in ("string", "bytes"):
            return text(value)
        if kind == "int":
            return integer(value, "integer attribute")
        if kind == "double":
            return real(value)
        if kind == "bool":
            return str(value).lower() == "true"
        if kind == "array":
            return [_value(item) for item in value.get("values") or ()]
        if kind == "kvlist":
            return _attributes(value.get("values"))
    return None
