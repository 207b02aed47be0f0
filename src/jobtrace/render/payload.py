"""Packs a run into the columns that the report's script reads. Rows are in tree order, parents first."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from jobtrace.analysis.results import Explanation
from jobtrace.core import names
from jobtrace.core.model import Span, Trace
from jobtrace.render.groups import Group, walk
from jobtrace.render.lanes import lanes
from jobtrace.render.phrases import printable
from jobtrace.render.spans import (
    busy_seconds,
    cpu_shares,
    is_container,
    is_echo,
    is_fold,
    main_category,
    state_of,
)
from jobtrace.render.stacks import places_in, stacks_of

STATES = ("", "failed", "unfinished", "running", "placeholder")
_LONGEST_TEXT = 4096
_SPARSE = (
    "groups",
    "folds",
    "resolutions",
    "echoes",
    "containers",
    "cpu",
    "critical",
    "extras",
    "stacks",
    "estimates",
    "landmarks",
)


class _Texts:
    """Each distinct text is stored once, and referred to by its place."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {"": 0}

    def place(self, value: object) -> int:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        if len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + "…"
        return self.places.setdefault(text, len(self.places))

    def pairs(self, attributes: Mapping[str, Any]) -> list[int]:
        return [self.place(part) for pair in attributes.items() for part in pair]


def pack(trace: Trace, explanation: Explanation) -> dict[str, Any]:
    """Times are nanoseconds since the run's start. What few spans have is kept by row number, not as a column."""
    texts = _Texts()
    resources: dict[int, tuple[int, list[int]]] = {}
    rows: list[tuple[object, ...]] = []
    sparse: dict[str, dict[int, Any]] = {name: {} for name in _SPARSE}
    echoes = {span.span_id for span in trace.spans if is_echo(span)} - explanation.critical_path.keys()
    for index, (node, depth) in enumerate(walk(trace, echoes)):
        spans = node.spans if isinstance(node, Group) else [node]
        start = min(span.start for span in spans)
        end = max(start, *(span.end for span in spans))
        if isinstance(node, Group):
            sparse["groups"][index] = sum(int(span.number(names.COUNT, 1)) for span in spans), node.seconds
            own: tuple[object, ...] = "", 0, [], -1
        else:
            own = node.span_id, STATES.index(state_of(node)), texts.pairs(_attributes(node))
            if id(node.resource) not in resources:
                resources[id(node.resource)] = len(resources), texts.pairs(node.resource)
            own += (resources[id(node.resource)][0],)
            for name, value in _rarities(node, trace, explanation, texts):
                sparse[name][index] = value
        if node.is_echo if isinstance(node, Group) else node.span_id in echoes:
            sparse["echoes"][index] = 1
        named = node.category if isinstance(node, Group) else main_category(trace, node)
        category = names.CATEGORIES.index(named) if named else -1
        rows.append((depth, start - trace.start, end - start, texts.place(printable(node.name)), category, *own))
    columns = ("depth", "start", "length", "name", "category", "id", "state", "attributes", "resource")
    return {
        "traceId": trace.trace_id,
        "title": trace.name[:_LONGEST_TEXT],
        "wall": trace.end - trace.start,
        "texts": list(texts.places),
        "lanes": lanes(trace),
        "resources": [pairs for _, pairs in resources.values()],
        **dict(zip(columns, zip(*rows, strict=True), strict=True)),
        **sparse,
    }


def _attributes(span: Span) -> Mapping[str, Any]:
    """A sample's columns of lines are easier to read in the flame graph, and to search as places."""
    if not (places := places_in(span)):
        return span.attributes
    return {"places": "\n".join(places)} | {
        key: value for key, value in span.attributes.items() if not key.startswith(names.HOT)
    }


def _rarities(span: Span, trace: Trace, explanation: Explanation, texts: _Texts) -> Iterator[tuple[str, object]]:
    if is_fold(span):
        yield "folds", (int(span.number(names.COUNT)), busy_seconds(span), span.number(names.MAX_S))
    if stacks := [(graph, round(s, 4), list(map(texts.place, frames))) for graph, s, frames in stacks_of(span)]:
        yield "stacks", stacks
    if span.role in (names.SAMPLE, names.STEP):
        yield "estimates" if span.role == names.SAMPLE else "landmarks", 1
    if is_container(trace, span):
        yield "containers", 1
    if shares := cpu_shares(trace, span):
        yield "cpu", [round(share, 2) for share in shares]
    if resolution := span.number(names.RESOLUTION_S):
        yield "resolutions", resolution
    if stretches := explanation.critical_path.get(span.span_id):
        yield "critical", [moment - trace.start for stretch in sorted(stretches) for moment in stretch]
    if span.error or span.events or span.links:
        events = [(event.time - trace.start, event.name, texts.pairs(event.attributes)) for event in span.events]
        links = [(link.trace_id, link.span_id, texts.pairs(link.attributes)) for link in span.links]
        yield "extras", {"error": span.error, "events": events, "links": links}
