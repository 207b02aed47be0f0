"""Carries through Zipkin's format what it has no place for: upper case, types, nanoseconds, links and the resource."""

import json
from dataclasses import replace

from jobtrace import conventions as names
from jobtrace.model import Span
from jobtrace.store.jaeger_json import RESERVED


def pack(span: Span) -> Span:
    """`span` with one more attribute, from which store/jaeger_json.py restores the rest."""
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
