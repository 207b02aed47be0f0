"""Packs a run into the columns that the report's script reads. Rows are in tree order, parents first."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jobtrace import conventions as names
from jobtrace.analysis.results import Explanation
from jobtrace.model import Span, Trace
from jobtrace.render.spans import busy_seconds, cpu_shares, is_echo, is_fold, main_category, place_in_line, state_of

STATES = ("", "failed", "unfinished", "running", "placeholder")
# This many siblings of one name, or imports one after another, go under a row that can be opened.
_REPEATS = 12
_IMPORTS_IN_A_ROW = 3
_LONGEST_TEXT = 4096
_SPARSE = ("groups", "folds", "resolutions", "echoes", "cpu", "critical", "extras")


@dataclass
class _Group:
    name: str
    spans: list[Span]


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
    for index, (node, depth) in enumerate(_walk(trace)):
        spans = node.spans if isinstance(node, _Group) else [node]
        first = spans[0]
        start, end = first.start, max(first.start, *(span.end for span in spans))
        if id(first.resource) not in resources:
            resources[id(first.resource)] = len(resources), texts.pairs(first.resource)
        if isinstance(node, _Group):
            sparse["groups"][index] = len(spans), sum(map(busy_seconds, spans))
            own: tuple[object, ...] = "", 0, [], -1
        else:
            own = node.span_id, STATES.index(state_of(node)), texts.pairs(node.attributes)
            own += (resources[id(node.resource)][0],)
            for name, value in _rarities(node, trace, explanation, texts):
                sparse[name][index] = value
        named = main_category(trace, first)
        category = names.CATEGORIES.index(named) if named else -1
        rows.append((depth, start - trace.start, end - start, texts.place(node.name), category, *own))
    columns = ("depth", "start", "length", "name", "category", "id", "state", "attributes", "resource")
    return {
        "traceId": trace.trace_id,
        "title": trace.name[:_LONGEST_TEXT],
        "wall": trace.end - trace.start,
        "texts": list(texts.places),
        "resources": [pairs for _, pairs in resources.values()],
        **dict(zip(columns, zip(*rows, strict=True), strict=True)),
        **sparse,
    }


def _rarities(span: Span, trace: Trace, explanation: Explanation, texts: _Texts) -> Iterator[tuple[str, object]]:
    if is_fold(span):
        yield "folds", (int(span.number(names.COUNT)), busy_seconds(span), span.number(names.MAX_S))
    if is_echo(span) and span.span_id not in explanation.critical_path:
        yield "echoes", 1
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


def _walk(trace: Trace) -> Iterator[tuple[Span | _Group, int]]:
    stack: list[tuple[Span | _Group, int]] = [(trace.root, 0)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        below = node.spans if isinstance(node, _Group) else _grouped(node, trace.children(node))
        stack.extend([(child, depth + 1) for child in reversed(below)])


def _grouped(parent: Span, children: list[Span]) -> list[Span | _Group]:
    if len(children) < _IMPORTS_IN_A_ROW or parent.category == names.IMPORTS:
        return list(children)
    batches: dict[object, list[Span]] = {}
    others_so_far = 0
    for child in children:
        is_import = child.category == names.IMPORTS
        others_so_far += not is_import
        batches.setdefault(others_so_far if is_import else (child.name, child.category), []).append(child)
    nodes: list[Span | _Group] = []
    for key, spans in batches.items():
        if isinstance(key, int) and len(spans) >= _IMPORTS_IN_A_ROW:
            nodes.append(_Group("imports", spans))
        elif len(spans) >= _REPEATS:
            nodes.append(_Group(spans[0].name, spans))
        else:
            nodes += spans
    return sorted(nodes, key=lambda node: place_in_line(node.spans[0] if isinstance(node, _Group) else node))
