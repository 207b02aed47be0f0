"""A thread's computing, by line."""

from jobtrace.core import names
from jobtrace.record.compat import bytecode
from jobtrace.record.compat.real import os
from jobtrace.record.probes.call_paths import CallPaths
from jobtrace.record.probes.sites import function_of
from jobtrace.record.probes.stalls import Stall
from jobtrace.record.probes.wait_kinds import lets_go
from jobtrace.record.runtime import known_as

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jobtrace.record.probes.sites import Site
    from jobtrace.record.probes.stacks import Glimpse

_MAX_LINES = 200
_LINES_WRITTEN = 12
_MAX_WAYS = 8
_LOOKS_TO_SPLIT = 6


class _Line:
    def __init__(self, file: str, line: int, function: str) -> None:
        self.file, self.line, self.function = file, line, function
        self.total = self.native = self.collecting = self.looks = 0
        # By the call beneath, the callers above and an earlier line that may be to blame.
        self.ways: dict[tuple[str, tuple[Site, ...], int], int] = {}
        self.paths = CallPaths()

    def row(self) -> "tuple[Any, ...]":
        call, callers, earlier = max(self.ways, key=self.ways.__getitem__)
        seconds = (round(each / 1e9, 4) for each in (self.total, self.native, self.collecting))
        return (
            self.file,
            self.line,
            self.function,
            call,
            " < ".join([each.label for each in callers]),
            earlier,
            *seconds,
            self.paths.usual(),
            self.looks,
            self._second_call(call) if self.looks >= _LOOKS_TO_SPLIT else "",
        )

    def _second_call(self, first: str) -> str:
        """A chain of methods on one line has several."""
        others = {way[0]: ran for way, ran in self.ways.items() if way[0] not in ("", first, *names.OPERATORS)}
        second = max(others, key=others.__getitem__, default="")
        return second if others.get(second, 0) > self.total // 4 else ""


class Computing(Stall):
    least_ns = 60_000_000

    def __init__(self, *args: "Any") -> None:
        super().__init__(*args)
        self.name = "computing"
        self.cpu_wait = self.process_cpu = self.elapsed = self.at_release = 0
        self.collections = [0, 0, 0]
        self._lines: dict[tuple[str, int], _Line] = {}
        self._seen = self._collecting_ahead = 0

    def count(self, glimpse: "Glimpse", ran: int, is_native: bool, collecting: int, was_kept: bool) -> None:
        """`was_kept` says that the GIL was kept for long, by one call or one operator."""
        site = glimpse.just_left or glimpse.place
        number, call, earlier, callers = site.line, "" if glimpse.just_left else glimpse.call, 0, glimpse.callers
        if glimpse.just_left and glimpse.top.name == "__eq__":
            call = glimpse.top.name
        if callers and callers[0] is site:
            callers = callers[1:]
        file, function = site.file, site.function
        if site in (glimpse.top, glimpse.just_left):
            # No time is spent at a loop's end or a function's start, where the interpreter could be stopped.
            is_late = (
                glimpse.just_left or site.instruction.kind == bytecode.PLAIN or call.endswith(bytecode.CHEAP_CALLS)
            )
            line_before, operator = site.instruction.operator_before
            # The call has done nothing yet, and a line before it may have copied a whole collection.
            may_copy = is_late and operator != names.OPERATOR_OTHER and line_before != number
            if line_before and (may_copy or (was_kept and (is_late or lets_go(glimpse.top)))):
                number, call = line_before, operator
            elif (dear := site.instruction.dear_line) and is_late:
                number, call = dear, site.instruction.dear_operator
            else:
                earlier = dear
            # A generator that has been resumed was last at work before its yield.
            tail = glimpse.top.tail(glimpse.callers) if glimpse.top is glimpse.place else None
            tail = None if call in (names.OPERATOR_IN, names.SPINNING) else tail or site.tail(callers)
            if tail is not None and is_late and not tail.has_rival:
                file, number, function = known_as(tail.code.co_filename), tail.line, function_of(tail.code, tail.module)
                call, callers = tail.operator, (site, *callers)
            elif tail is not None and tail.operator == names.OPERATOR_IN and known_as(tail.code.co_filename) == file:
                earlier = earlier or tail.line
        self._seen += ran
        # A tick's collecting goes to the line that its look found. Calls of the collector take theirs back.
        moved = ran - collecting if call == "gc.collect" else -min(collecting, self._collecting_ahead)
        collecting, self._collecting_ahead = collecting + moved, self._collecting_ahead + moved
        line = self._lines.get((file, number))
        if line is None:
            if len(self._lines) >= _MAX_LINES:
                del self._lines[min(self._lines, key=lambda key: self._lines[key].total)]
            line = self._lines[file, number] = _Line(file, number, function)
        line.total += ran
        line.looks += 1
        line.native += (ran - collecting) * is_native
        line.collecting += collecting
        line.paths.count(glimpse, ran, is_native)
        way = call, callers, earlier
        if way in line.ways or len(line.ways) < _MAX_WAYS:
            line.ways[way] = line.ways.get(way, 0) + ran

    def count_unplaced(self, ran: int) -> None:
        """So that it isn't shared out among the lines that were seen."""
        self._seen += ran

    def figures(self) -> dict[str, object]:
        figures = super().figures()
        figures[names.CPU_S], figures[names.CPU_WAIT_S] = (self.total - self.cpu_wait) / 1e9, self.cpu_wait / 1e9
        figures[names.CPUS_USED] = round(self.process_cpu / max(1, self.elapsed), 2)
        if any(self.collections):
            figures[names.GC_COLLECTIONS] = self.collections
        lines = sorted(self._lines.values(), key=lambda line: -line.total)
        if not lines or not self._seen:
            return figures
        if self.at_release:
            # It may have been written as true while the sample was young.
            figures[names.AT_RELEASE] = self.at_release > self._seen // 4
        rows = [line.row() for line in lines[:_LINES_WRITTEN]]
        rest = lines[_LINES_WRITTEN:]
        if left := self._seen - sum([line.total for line in lines[:_LINES_WRITTEN]]):
            collecting_s, looks = sum([line.collecting for line in rest]) / 1e9, sum([line.looks for line in rest])
            rows.append(("", 0, "", "", "", 0, left / 1e9, 0.0, collecting_s, "", looks, ""))
        for column, values in zip(names.HOT_COLUMNS, zip(*rows, strict=True), strict=True):
            figures[names.HOT + column] = values
        functions: dict[str, int] = {}
        for line in lines:
            label = f"{line.function} ({os.path.basename(line.file)})"
            functions[label] = functions.get(label, 0) + line.total
        hottest = sorted(functions, key=lambda label: -functions[label])[:3]
        figures[names.HOT_FUNCTIONS] = [f"{functions[label] / self._seen:.0%} {label}" for label in hottest]
        return figures
