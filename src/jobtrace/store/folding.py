"""Reads a journal so that repeated subtrees, such as a pool's tasks or like children, come out as one.

The recorder folds only calls that have nothing under them, since it can't know how a span will end. Here that is known.
All goes by the journal's own order and times, so the same bytes always give the same spans.
"""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from jobtrace.core import names
from jobtrace.core.model import JobtraceError, Span
from jobtrace.record.spans import SLOW_NS, WHOLE_CALLS
from jobtrace.store.adoption import Adoptions
from jobtrace.store.journal import JournalReader, with_queue
from jobtrace.store.subtrees import Kinds, Subtree, Sum

# A journal's first spans all stay whole: a small trace has nothing to gain.
_WHOLE_SPANS = 200
# This many spans are about half of what Tempo takes. From there on, fewer kinds are told apart, with one example each.
_CROWDED_SPANS = 10_000
# More than the workers of any one pool, whose tasks must stay apart for the sampler's view of each to be found.
_KINDS_IN_A_CROWD = 1000
# After this many slow repeats, slow is what is usual there, and only those far slower still stay whole.
_WHOLE_SLOW_REPEATS = 100
_OUTLIER = 3
_LIFETIME_NS = 60_000_000_000
_LARGEST_SUBTREE = 500
_DEEPEST_SUBTREE = 30
_LARGEST_CHILD_BYTES = 1 << 20
_ROLES_OF_ONE_PROCESS = ("", names.TASK, names.THREAD)
_ROLES_THAT_FOLD = (*_ROLES_OF_ONE_PROCESS, names.SPAWN, names.PROCESS, names.SAMPLE)


@dataclass(slots=True)
class _Repeats:
    """The spans of one likeness under one parent."""

    seen: int = 0
    slow: int = 0
    slow_ns: int = 0
    sum: Sum | None = None

    def keeps_whole(self, length: int) -> bool:
        """For one that is slow."""
        self.slow, self.slow_ns = self.slow + 1, self.slow_ns + length
        return self.slow <= _WHOLE_SLOW_REPEATS or length > _OUTLIER * self.slow_ns / self.slow


@dataclass(slots=True)
class _Unsettled:
    """What is known of a span that is open, or has ended inside one that may yet fold."""

    tree: Subtree
    is_repeat: bool
    size: int = 0
    # Something under it has been let go, and names it as the parent.
    is_needed: bool = False


class FoldingReader(JournalReader):
    """Without `adoptions` it reads for analysis: names, children, samples and all that is slow then stay."""

    keeps_spans = False

    def __init__(self, path: Path, adoptions: Adoptions | None) -> None:
        super().__init__(path)
        self._adoptions = adoptions
        self._roles = _ROLES_OF_ONE_PROCESS if adoptions is None else _ROLES_THAT_FOLD
        self._unsettled: dict[str, _Unsettled] = {}
        # By parent, then likeness.
        self._repeats: dict[str, Kinds[_Repeats]] = {}
        # For a folded span, the sum that stands for it. Work that it started may come long after it.
        self._moved: dict[str, str] = {}
        self._spawned: Counter[str] = Counter()
        self._let_go = 0
        self._next_closing = 0
        self._ready: list[Span] = []

    def expect_children(self) -> None:
        """Have the journals of running children wait, if their like have been folding."""
        assert self._adoptions is not None
        self._adoptions.expected[self.path] = {
            span.span_id: span.start
            for span in (self.open_spans if self._spawned and not self.closed else ())
            if span.role == names.SPAWN and self._spawned[span.name] >= WHOLE_CALLS
        }

    def _parse(self, line: bytes) -> list[Span]:
        spans = JournalReader._parse(self, line)
        if not spans or spans[0].resource is not self.resource:
            return spans
        span = spans[0]
        if not self.says_what_to_keep:
            return _drawn(span)
        self._end(span)
        if span.end > self._next_closing:
            self._next_closing = span.end + _LIFETIME_NS // 4
            for parent_id in list(self._repeats):
                self._close_sums(parent_id, begun_before=span.end - _LIFETIME_NS)
        ready, self._ready = self._ready, []
        return ready

    def leftovers(self, ended: bool) -> list[Span]:
        """Outermost first."""
        if self._adoptions is not None:
            self._adoptions.expected.pop(self.path, None)
        still_open = super().leftovers(ended)
        for span in reversed(self.open_spans):
            if (state := self._unsettled.get(span.span_id)) is not None:
                self._let_children_go(state)
        for parent_id in list(self._repeats):
            self._close_sums(parent_id)
        for span in still_open:
            span.parent_id = self._moved.get(span.parent_id, span.parent_id)
        ready, self._ready = self._ready, []
        return [*still_open, *reversed(ready)]

    def _state_of(self, span: Span) -> _Unsettled:
        state = self._unsettled.get(span.span_id)
        if state is None:
            is_repeat = False
            if self._let_go >= _WHOLE_SPANS and span.attributes.get(names.ROLE, "") in self._roles:
                repeats = self._repeats_of(span)
                repeats.seen += 1
                is_repeat = repeats.seen > (1 if self._is_crowded() else WHOLE_CALLS)
            state = self._unsettled[span.span_id] = _Unsettled(Subtree(span), is_repeat)
        return state

    def _is_crowded(self) -> bool:
        return self._let_go >= _CROWDED_SPANS and self._adoptions is not None

    def _repeats_of(self, span: Span) -> _Repeats:
        parent_id = self._moved.get(span.parent_id, span.parent_id)
        alike = self._repeats.get(parent_id) or self._repeats.setdefault(parent_id, Kinds())
        key = alike.key_of(span, _KINDS_IN_A_CROWD if self._is_crowded() else math.inf)
        return alike.get(key) or alike.setdefault(key, _Repeats())

    def _end(self, span: Span) -> None:
        state = self._state_of(span)
        state.tree.span = span
        holders = self._holders(span)
        if span.attributes.get(names.ROLE) == names.SPAWN:
            self._spawned[span.name] += len(self._spawned) < 1000 or span.name in self._spawned
            if not ((state.is_repeat or holders) and self._adopt(state.tree)):
                state.is_needed = True
        if not holders:
            self._settle(state.tree)
            return
        holders[0].tree.children.append(state.tree)
        for holder in holders:
            holder.size += 1

    def _holders(self, span: Span) -> list[_Unsettled]:
        """From its parent up to the outermost span that may yet fold, if there is one."""
        chain: list[_Unsettled] = []
        wanted = 0
        while self._let_go >= _WHOLE_SPANS and len(chain) < _DEEPEST_SUBTREE:
            parent = self._open.get(span.parent_id)
            state = self._state_of(parent) if parent is not None else self._unsettled.get(span.parent_id)
            if state is None:
                break
            chain.append(state)
            is_small = state.size < _LARGEST_SUBTREE and self._last_seen - state.tree.span.start < _LIFETIME_NS
            # One that has ended is in its own parent's tree already, and will be settled with it.
            if (state.is_repeat and is_small and not state.is_needed) or (parent is None and len(chain) == 1):
                wanted = len(chain)
            span = state.tree.span
        return chain[:wanted] if len(chain) < _DEEPEST_SUBTREE else self._too_deep(chain)

    def _too_deep(self, chain: list[_Unsettled]) -> list[_Unsettled]:
        for state in chain:
            state.is_needed = True
        return []

    def _settle(self, tree: Subtree) -> None:
        span = tree.span
        state = self._unsettled.get(span.span_id)
        parent_id = self._moved.get(span.parent_id, span.parent_id)
        if (parent := self._unsettled.get(parent_id)) is not None:
            parent.is_needed = True
        elif parent_id in self._open:
            self._state_of(self._open[parent_id]).is_needed = True
        if state is not None and state.is_repeat and self._fold(tree, parent_id):
            return
        for child in tree.children:
            self._settle(child)
        self._unsettled.pop(span.span_id, None)
        self._close_sums(span.span_id)
        self._repeats.pop(span.span_id, None)
        span.parent_id = parent_id
        # An adopted child's spans were read with their queues.
        self._ready += _drawn(span) if span.resource is self.resource else [span]
        self._let_go += 1

    def _let_children_go(self, state: _Unsettled) -> None:
        children, state.tree.children = state.tree.children, []
        for child in children:
            self._settle(child)

    def _fold(self, tree: Subtree, parent_id: str) -> bool:
        repeats, inside, length = self._repeats_of(tree.span), tree.spans(), tree.span.end - tree.span.start
        if not all(map(self._may_vanish, inside)):
            return False
        if length >= SLOW_NS and (self._adoptions is None or repeats.keeps_whole(length)):
            return False
        if repeats.sum is not None and repeats.sum.size > 2 * _LARGEST_SUBTREE:
            self._ready += repeats.sum.spans()
            repeats.sum = None
        repeats.sum = repeats.sum or Sum(tree.span, parent_id)
        repeats.sum.add(tree, self._moved, keeps_names=self._adoptions is None)
        for span in inside:
            self._unsettled.pop(span.span_id, None)
            self._repeats.pop(span.span_id, None)
        return True

    def _may_vanish(self, span: Span) -> bool:
        state = self._unsettled.get(span.span_id)
        attributes = span.attributes
        if (state is not None and state.is_needed) or span.span_id in self.kept:
            return False
        if names.EXPORTED in attributes and span.flag(names.EXPORTED):
            return False
        # The program's own OpenTelemetry may have told a server of it. One that gave up its category says if it did.
        is_sent = span.kind != names.INTERNAL and attributes.get(names.CATEGORY) != ""
        may_be_named_elsewhere = names.SCOPE in attributes and is_sent
        is_plain = span.error is None and not span.links and not span.events
        return is_plain and attributes.get(names.ROLE, "") in self._roles and not may_be_named_elsewhere

    def _close_sums(self, parent_id: str, begun_before: int = 1 << 63) -> None:
        for repeats in self._repeats[parent_id].values() if parent_id in self._repeats else ():
            if repeats.sum is not None and repeats.sum.span.start < begun_before:
                self._ready += repeats.sum.spans()
                repeats.sum = None

    def _adopt(self, spawn: Subtree) -> bool:
        read: dict[Path, list[Span] | None] = {}

        def spans_of(path: Path) -> list[Span] | None:
            return read[path] if path in read else read.setdefault(path, _brief_journal(path))

        def are_fit(paths: list[Path]) -> bool:
            found = [spans_of(path) or [] for path in paths]
            # By another name, the command was a script or a shell, which may have left other programs to start later.
            is_the_command = any(span.name == spawn.span.name for spans in found for span in spans[-1:])
            return all(found) and is_the_command and spawn.span.error is None

        paths = self._adoptions.adopt(spawn.span, are_fit) if self._adoptions is not None else []
        for path in paths:
            trees = {span.span_id: Subtree(span) for span in spans_of(path) or ()}
            for tree in trees.values():
                trees.get(tree.span.parent_id, spawn).children.append(tree)
        return bool(paths)


def _drawn(span: Span) -> list[Span]:
    return with_queue(span) if names.QUEUED_S in span.attributes and names.COUNT not in span.attributes else [span]


def _brief_journal(path: Path) -> list[Span] | None:
    """Its spans, the process's last, if it ended well and stands alone: no other journal names a parent in it."""
    reader = JournalReader(path)
    try:
        spans = list(reader.read()) if path.stat().st_size <= _LARGEST_CHILD_BYTES else []
    except (OSError, JobtraceError):
        return None
    if not reader.closed or reader.open_spans or reader.kept or reader.dropped or not reader.says_what_to_keep:
        return None
    depths = {path.name.partition("-")[0]: 0}
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.role != names.PROCESS)):
        depths[span.span_id] = depths.get(span.parent_id, _DEEPEST_SUBTREE) + 1
    is_alone = max(depths.values()) < _DEEPEST_SUBTREE and not any(span.role == names.SPAWN for span in spans)
    return sorted(spans, key=lambda span: span.role == names.PROCESS) if is_alone else None
