"""What a journal's heartbeats say of a process that is still running, or was killed."""

from collections.abc import Mapping
from typing import Any

from jobtrace.core import names
from jobtrace.core.model import Span

_OVERDUE_NS = 1_500_000_000
# Three times the longest pause between heartbeats, and as long as an NFS client trusts a file's size.
LOST_NS = 60_000_000_000


class Heartbeat:
    def __init__(self) -> None:
        self._first = self._last = 0
        # What the process's threads were last doing, and since when.
        self._doing: list[tuple[str, int]] = []
        # For each thread that is in a traced call, the attributes that say where the job made it.
        self._origins: dict[str, dict[str, Any]] = {}

    def hear(self, moment: int) -> None:
        self._first, self._last = self._first or moment, moment

    def learn(self, doing: list[tuple[str, int]], origins: dict[str, dict[str, Any]]) -> None:
        self._doing, self._origins = doing, origins

    def is_overdue(self, heard: int, moment: int) -> bool:
        """Heartbeats come further apart as a process ages."""
        return bool(self._doing) and moment - heard > min(_OVERDUE_NS + (heard - self._first) // 3, LOST_NS)

    def is_lost(self, heard: int, moment: int) -> bool:
        return bool(self._first) and moment - heard > LOST_NS

    def describe(self, process: Span, seen_until: int) -> None:
        if self._doing:
            process.attributes[names.DOING] = [what for what, _ in self._doing]
            process.attributes[names.DOING_S] = [round(max(0, seen_until - since) / 1e9, 3) for _, since in self._doing]

    def origin_of(self, call: Span, thread: str) -> Mapping[str, Any]:
        """A call notes its own line only as it ends."""
        return self._origins.get(thread, {}) if call.category in names.CALLS and call.start < self._last else {}
