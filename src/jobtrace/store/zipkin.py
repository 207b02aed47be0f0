"""Zipkin's JSON, version 2, and the times and tags of version 1."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from jobtrace.core import ids, names
from jobtrace.core.model import Event, Span
from jobtrace.store.fields import identifier, integer, moment, text
from jobtrace.store.jaeger_json import RESERVED
from jobtrace.store.otlp_json import kind_of


def is_span(document: dict[str, Any]) -> bool:
    return "traceId" in document and "id" in document


def decode(reports: Iterable[dict[str, Any]]) -> Iterator[Span]:
    """A tracer may report one span in several parts, such as a tag that came late."""
    merged: dict[tuple[str, str, bool], dict[str, Any]] = {}
    for report in reports:
        trace_id, span_id = identifier(report["traceId"], 32, "trace id"), identifier(report["id"], 16, "span id")
        known = merged.setdefault((trace_id, span_id, bool(report.get("shared"))), {})
        tags = {**known.get("tags", {}), **_tags(report)}
        annotations = known.get("annotations", [])
        annotations = annotations + [each for each in report.get("annotations") or () if each not in annotations]
        known |= {key: value for key, value in report.items() if value or (value is not None and key not in known)}
        known |= {"tags": tags, "annotations": annotations}
    for (trace_id, span_id, is_shared), span in merged.items():
        parent_id = identifier(span["parentId"], 16, "parent id") if span.get("parentId") else ""
        if "timestamp" not in span and not span["annotations"]:
            # A span may lack its time, as when only a late tag of it arrived.
            span = {**span, "timestamp": merged.get((trace_id, parent_id, False), {}).get("timestamp")}
        # A server's half of a call has its client's id, which the server's own spans give as their parent.
        server = merged.get((trace_id, parent_id, True))
        if is_shared and (trace_id, span_id, False) in merged:
            span_id, parent_id = ids.derived_span_id(trace_id, span_id, "shared"), span_id
        elif server and (trace_id, parent_id, False) in merged and _service(server) == _service(span):
            parent_id = ids.derived_span_id(trace_id, parent_id, "shared")
        yield _span(span, trace_id, span_id, parent_id)


def _tags(report: dict[str, Any]) -> dict[str, str]:
    old = {text(each.get("key")): text(each.get("value")) for each in report.get("binaryAnnotations") or ()}
    return old | {text(key): text(value) for key, value in (report.get("tags") or {}).items()}


def _service(span: dict[str, Any]) -> str:
    return text((span.get("localEndpoint") or {}).get("serviceName"))


def _span(span: dict[str, Any], trace_id: str, span_id: str, parent_id: str) -> Span:
    tags = span["tags"]
    failed = tags.get("error", "false") != "false" or tags.get("otel.status_code") == "ERROR"
    events = tuple(
        Event(moment(each.get("timestamp"), "annotation time", 1000), text(each.get("value")))
        for each in span.get("annotations") or ()
    )
    moments = sorted(event.time for event in events)
    start = moments[0] if moments and "timestamp" not in span else moment(span.get("timestamp"), "start time", 1000)
    attributes = {key: value for key, value in tags.items() if key not in RESERVED}
    if "duration" in span:
        end = moment(start + max(integer(span["duration"] or 0, "duration"), 0) * 1000, "end time")
    else:
        end = max([start, *moments])
        # A span has no duration until it ends. Below the root, that is also how a one-way message is written.
        attributes |= {} if parent_id or "binaryAnnotations" in span else {names.RUNNING: True}
    return Span(
        trace_id,
        span_id,
        parent_id,
        text(span.get("name")),
        start,
        end,
        kind_of(span.get("kind")),
        attributes,
        {names.SERVICE_NAME: _service(span)},
        tags.get("error", "") if failed else None,
        events=events,
    )


def pack(span: Span) -> Span:
    """`span` with one more attribute, for what Zipkin has no place for: case, types, nanoseconds, links, the resource.

    store/jaeger_json.py restores the rest from it.
    """
    original = {
        "name": span.name,
        "start": span.start,
        "end": span.end,
        # Text survives as a tag, unless the resource's or the format's tag of the same name replaces it.
        "attributes": {
            key: value
            for key, value in span.attributes.items()
            if type(value) is not str or key in span.resource or key in RESERVED
        },
        "error": span.error,
        "resource": dict(span.resource),
        "links": [(link.trace_id, link.span_id, link.attributes) for link in span.links],
        "events": [(event.time, event.name, event.attributes) for event in span.events],
    }
    return replace(span, attributes={**span.attributes, names.ORIGINAL: json.dumps(original, separators=(",", ":"))})
