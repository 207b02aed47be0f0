"""Adds whole repeated subtrees of spans up into one."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from jobtrace.core import ids, names
from jobtrace.core.model import Span

_SUMMED = {
    *(names.CPU_S, names.CPU_WAIT_S, names.PROCESS_CPU_S, names.CHILD_CPU_S, names.CHILD_CPU_WAIT_S),
    *(names.CPU_PERIODS, names.CPU_THROTTLED_PERIODS, names.CPU_THROTTLED_S),
    *(names.OVERLAPPED_S, names.DB_ROUND_TRIPS, names.FS_WAIT_S, names.FS_OPERATIONS, names.FS_OTHER_WAITS),
}
# A UUID, or a word with a digit in it.
_ID = re.compile(r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[^\W\d_]*\d[^\W_]*)", re.IGNORECASE)
_KINDS_IN_A_SUM = 20
_MOST_PATTERNS = 100
_OTHER_CALLS = "other calls"

Item = TypeVar("Item")


@dataclass(slots=True)
class Subtree:
    """A span, with those under it that haven't been let go."""

    span: Span
    children: list["Subtree"] = field(default_factory=list)

    def spans(self) -> list[Span]:
        trees = [self]
        for tree in trees:
            trees += tree.children
        return [tree.span for tree in trees]


def likeness(span: Span) -> tuple[str, int, str]:
    """Equal for the repeats of one call. A pool's tasks are kept apart by worker, as the recorder's folds are."""
    get = span.attributes.get
    role, category = get(names.ROLE), get(names.CATEGORY)
    worker = get(names.THREAD_ID) if role == names.TASK else None
    # As text, since an attribute may be a list.
    target = f"{get(names.DB_QUERY_TEXT)}\0{get(names.DB_NAMESPACE)}\0{get(names.SERVER_ADDRESS)}"
    return span.name, span.kind, f"{worker}\0{role}\0{category}\0{target}"


def _without_ids(text: str) -> str:
    return _ID.sub("*", text)


class Kinds(dict[object, Item]):
    """What is kept for each kind of span under one parent.

    Ids in names, and a new pool for every batch, make spans that never repeat. So the kinds get coarser as they grow in
    number: first exact, then with no ids and no worker, and last by category alone.
    """

    _patterns = 0

    def key_of(self, span: Span, room: float) -> object:
        """`room` is for exact kinds. The caller stores an item under a key that has none."""
        exact = likeness(span)
        # A sample's name is a line of code, and a program has only so many.
        if exact in self or len(self) < room or span.role == names.SAMPLE:
            return exact
        broad = span.kind, span.role, span.category
        target = map(span.text, (names.DB_NAMESPACE, names.SERVER_ADDRESS))
        pattern = *broad, _without_ids(span.name), _without_ids(span.text(names.DB_QUERY_TEXT)), *target
        if pattern not in self:
            if self._patterns >= _MOST_PATTERNS:
                return broad
            self._patterns += 1
        return pattern


class Sum:
    """The repeats of one span, and the sums of what lay under them. It keeps what all of them agree on."""

    def __init__(self, first: Span, parent_id: str) -> None:
        span_id = ids.derived_span_id(first.trace_id, first.span_id, "repeats")
        attributes = {key: 0 if key in _SUMMED else value for key, value in first.attributes.items()}
        self.span = replace(first, span_id=span_id, parent_id=parent_id, attributes=attributes)
        self.size = 1
        self._has_figures = True
        self._below: Kinds[Sum] = Kinds()
        self._count = self._total = self._longest = 0

    def add(self, tree: Subtree, moved: dict[str, str], keeps_names: bool) -> int:
        """Returns how many sums that took. `moved` learns the id that now stands for each span."""
        own, span, made = self.span, tree.span, 0
        moved[span.span_id] = own.span_id
        if span.name != own.name and own.name != _OTHER_CALLS and (pattern := _without_ids(span.name)) != own.name:
            own.name = pattern if pattern == _without_ids(own.name) else _OTHER_CALLS
        if span.start < own.start:
            own.start = span.start
        if span.end > own.end:
            own.end = span.end
        given = span.attributes
        self._count += int(span.number(names.COUNT, 1)) if names.COUNT in given else 1
        total = round(span.number(names.TOTAL_S) * 1e9) if names.TOTAL_S in given else span.end - span.start
        self._total += total
        longest = round(span.number(names.MAX_S) * 1e9) if names.MAX_S in given else total
        if longest > self._longest:
            self._longest = longest
        if names.QUEUED_S in own.attributes:
            own.attributes[names.QUEUED_S] = given.get(names.QUEUED_S, 0.0)
        if self._has_figures or not own.attributes.items() <= given.items():
            self._merge_attributes(span)
        if span.resource is not own.resource:
            own.resource = {key: value for key, value in own.resource.items() if span.resource.get(key) == value}
        for child in tree.children:
            like = self._below.key_of(child.span, math.inf if keeps_names else _KINDS_IN_A_SUM)
            if like not in self._below:
                self._below[like] = Sum(child.span, own.span_id)
                made += 1
            made += self._below[like].add(child, moved, keeps_names)
        self.size += made
        return made

    def _merge_attributes(self, span: Span) -> None:
        own, given = self.span.attributes, span.attributes
        for key, value in list(own.items()):
            if key in _SUMMED and key in given:
                own[key] = value + span.number(key)
            elif key != names.QUEUED_S and (key not in given or given[key] != value):
                del own[key]
        self._has_figures = not _SUMMED.isdisjoint(own)

    def spans(self, outer_resource: Mapping[str, Any] | None = None) -> Iterator[Span]:
        """Innermost first, as they would have ended. Those of one process share its resource, as in a journal."""
        if self.span.resource == outer_resource:
            self.span.resource = outer_resource
        for below in self._below.values():
            yield from below.spans(self.span.resource)
        figures = {names.COUNT: self._count, names.TOTAL_S: self._total / 1e9, names.MAX_S: self._longest / 1e9}
        yield replace(self.span, attributes={**self.span.attributes, **figures})
