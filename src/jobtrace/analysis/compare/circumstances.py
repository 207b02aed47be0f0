"""Says what else differs where the same work took longer, such as a library, a setting, the data or the CPU."""

from collections.abc import Iterator

from jobtrace.analysis.compare import libraries, settings, workloads
from jobtrace.analysis.compare.cells import Cell, left_of
from jobtrace.analysis.graph.relations import busy_seconds
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SECONDS, Change, Finding, Remedy
from jobtrace.analysis.rules.cpu import processors
from jobtrace.analysis.rules.cpu.hot_code import cpus_used
from jobtrace.analysis.rules.db import queries, statement_advice
from jobtrace.analysis.rules.io.connecting import SLOW_PHASE
from jobtrace.analysis.rules.startup.slow_imports import compiling
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.core.summaries import CPU_MODEL, THREAD_SETTINGS

_CLEARLY_MORE_CPUS = 1.4
# Another Python makes the same code at most this much slower.
_MOST_BY_A_PYTHON = 3
_MUCH_SLOWER = 3
_OVER_THE_NETWORK = ("pool_queue", "remote_round_trips", "blocked_call")
_IF_THE_SAME = "If the job's code and data are the same"

# A sentence or nothing, and what to do if B is the slower run.
_Circumstance = tuple[str, Remedy]


class Circumstances:
    def __init__(self, a: AnalysedRun, b: AnalysedRun) -> None:
        self._a, self._b = a, b
        self.workloads = workloads.Workload(a), workloads.Workload(b)
        self._libraries = libraries.Difference(a, b)
        self._processors = settings.changes_between(processors.facts(a), processors.facts(b))
        self._settings = settings.Difference(a, b)
        self._compiling = [compiling(run.ledger_entries(names.IMPORTS)) for run in (a, b)]
        # Sources that are compiled are read too.
        self._data = None if self._extra_compiling_s() else settings.data_read(a, b)

    def _extra_compiling_s(self) -> float:
        extra_s = self._compiling[1][1] - self._compiling[0][1]
        return extra_s if abs(extra_s) >= REPORTED_SECONDS else 0.0

    def changes(self) -> list[Change]:
        found = [*self._processors.values(), *self._settings.changes.values(), *self._libraries.changes()]
        if self._extra_compiling_s():
            found.append(Change("modules without bytecode", *(f"{modules:,.0f}" for modules, _ in self._compiling)))
        if self._data:
            found.append(Change("read from files and pipes", *map(fmt.size, self._data)))
        return found

    def add_to(self, finding: Finding, cells: list[Cell]) -> None:
        entries = [entry for cell in cells if cell.left > 0 for entry in cell.entries]
        is_shared = left_of([c for c in cells if c.is_shared or c.is_in_shared_function]) > left_of(cells) / 2
        notable = libraries.notable_in(entries)
        found = [*self._of_libraries(notable), *self._of_bytecode(finding)]
        if finding.cause == "hot_code" and entries:
            first = [*self._of_threads(costliest(entries), finding.seconds > 0), *self._of_settings(entries, notable)]
            found = first + found + (list(self._of_the_same_code(finding, notable)) if is_shared else [])
            found += self._of_python(finding)
        elif finding.cause == "db_slow_query" and entries:
            found += self._of_the_statement(finding, costliest(entries))
        elif finding.cause == "db_round_trips" and entries:
            found += self._of_the_search(costliest(entries).span)
        elif finding.cause == "pool_queue" and finding.remedies[0].id == "more_workers":
            found += self._of_the_tasks(finding.subject)
        if finding.cause in _OVER_THE_NETWORK and self._settings.is_proxy_new:
            found = [*self._of_a_proxy(finding, entries), *found]
        finding.details["how"] = " ".join(filter(None, [*(sentence for sentence, _ in found), finding.how]))
        if finding.seconds > 0:
            ids = {remedy.id for _, remedy in found}
            finding.remedies = [each for _, each in found] + [each for each in finding.remedies if each.id not in ids]

    def _of_libraries(self, notable: set[str]) -> Iterator[_Circumstance]:
        if changes := self._libraries.native_behind(notable):
            said = " ".join(f"{change.what} ran {change.a} in A, and {change.b} in B." for change in changes)
            named = " and ".join(change.what for change in changes)
            text = f"{_IF_THE_SAME}, install {named} in B as it is in A, from a wheel or with its C parts."
            yield said, Remedy("native_build", text)
        if changes := self._libraries.behind(notable):
            named = " and ".join(f"{change.what} {change.a}" for change in changes)
            said = " ".join(f"{change.what} is {change.a} in A and {change.b} in B." for change in changes)
            yield said, Remedy("pin_version", f"{_IF_THE_SAME}, try B with {named}, and pin that if it helps.")

    def _of_bytecode(self, finding: Finding) -> Iterator[_Circumstance]:
        remedy = next((each for each in finding.remedies if each.id == "ship_bytecode"), None)
        if remedy is not None and self._extra_compiling_s() > finding.seconds / 2 > 0:
            a, b = (fmt.duration(seconds) for _, seconds in self._compiling)
            yield f"Compiling modules that had no bytecode took {a} in A and {b} in B.", remedy

    def _of_threads(self, hottest: Entry, is_b_slower: bool) -> Iterator[_Circumstance]:
        function = hottest.span.text(names.CODE_FUNCTION)
        a, b = (_cpus_in(run, function) for run in (self._a, self._b))
        quicker, slower = (a, b) if is_b_slower else (b, a)
        if quicker > _CLEARLY_MORE_CPUS * max(1, slower) and slower:
            said, text = f"Its process kept {a:.1f} CPUs busy there in A, and {b:.1f} in B.", "Give B as many CPUs as A"
            if change := self._processors.get(THREAD_SETTINGS):
                said += f" The thread settings are {change.a} in A, and {change.b} in B."
                text = "Give B the thread settings that A had, as far as it has the CPUs"
            yield said, Remedy("more_threads", f"{text}.")

    def _of_settings(self, entries: list[Entry], notable: set[str]) -> Iterator[_Circumstance]:
        if change := self._settings.engines():
            said = " ".join(
                f"Only {run} had {own}." for run, own in (("A", change.a), ("B", change.b)) if own != "none"
            )
            yield said, Remedy("same_variables", "Such variables choose how the work is done: try B with A's.")
        in_children = [entry for entry in entries if entry.span.role == names.PROCESS and entry.span.parent_id]
        if (limits := self._settings.far_more_open_files()) and total(in_children) > total(entries) / 2:
            text = "If each child closes every possible descriptor, lower `ulimit -n`, or have it use os.closerange."
            yield f"The limit on open files is {limits.a} in A, and {limits.b} in B.", Remedy("fewer_files", text)
        if (change := self._settings.lower_log_level()) and "logging" in notable:
            said = f"The log level is {change.a} in A, and {change.b} in B."
            yield said, Remedy("log_level", "Give B the log level that A had.")

    def _of_the_same_code(self, finding: Finding, notable: set[str]) -> Iterator[_Circumstance]:
        """More data or a slower CPU slows the functions that both runs have. It brings no new ones."""
        if self._data and (self._data[1] > self._data[0]) == (finding.seconds > 0):
            a, b = self._data
            said = f"The run read {fmt.size(a)} from files and pipes in A, and {fmt.size(b)} in B."
            text = "B was given more data, or reads the same more often: see whether that is meant."
            yield said, Remedy("less_data", text)
        if helpers := self._libraries.helpers_only_in_a(notable):
            text = f"A library may be quicker with {' or '.join(helpers)} installed: try B with what A has."
            yield f"Only A had loaded {' and '.join(helpers)}.", Remedy("install_helpers", text)
        if model := self._processors.get(CPU_MODEL):
            text = f"{_IF_THE_SAME}, B's CPU may just be slower: try a machine like A's."
            yield f"The CPU is {model.a} in A, and {model.b} in B.", Remedy("faster_cpu", text)

    def _of_python(self, finding: Finding) -> Iterator[_Circumstance]:
        """Each release can be stopped at other points, so the same code may not be seen in the same functions."""
        a, b = map(settings.python_of, (self._a, self._b))
        less_s, more_s = sorted(finding.details[key] for key in ("a_s", "b_s"))
        if a and b and a != b and more_s < _MOST_BY_A_PYTHON * less_s:
            yield f"Python is {a} in A, and {b} in B.", Remedy("same_python", f"{_IF_THE_SAME}, try B with Python {a}.")

    def _of_the_tasks(self, function: str) -> Iterator[_Circumstance]:
        """More workers would only hide what made each task slower."""
        if workloads.only_tasks_are_slower(function, *self.workloads):
            there, here = workloads.slower_calls(function, *self.workloads) or ([], [])
            if there and here and (phase := workloads.slower_phase(there, here)):
                yield (
                    "",
                    Remedy("quicken_connecting", f"{SLOW_PHASE[phase]}. One session for all calls would pay it once."),
                )
            else:
                what = "their calls" if here else "they"
                yield "", Remedy("quicken_tasks", f"The pool is as it was in A: find out why {what} take longer in B.")

    def _of_a_proxy(self, finding: Finding, entries: list[Entry]) -> Iterator[_Circumstance]:
        calls = workloads.slower_calls(finding.subject, *self.workloads) if finding.cause == "pool_queue" else None
        categories = {span.category for span in calls[1]} if calls else {entry.category for entry in entries}
        if names.NETWORK in categories:
            text = "If those calls go through it and needn't, add their server to NO_PROXY."
            yield "Only B had a proxy set, as by HTTP_PROXY.", Remedy("no_proxy", text)

    def _of_the_statement(self, finding: Finding, slow: Entry) -> Iterator[_Circumstance]:
        """What one run can only guess at is plainer once the same statement has been quick."""
        text = queries.text_of(slow.span)
        earlier = [span for span in queries.statements(self._a.trace) if queries.text_of(span) == text]
        was_quick = earlier and max(map(queries.mean_seconds, earlier)) < queries.mean_seconds(slow.span) / 10
        if was_quick and finding.seconds > 0 and any(each.id == "quicken_statement" for each in finding.remedies):
            yield "", statement_advice.for_one_that_was_quick(text, slow.span.number(names.DB_ROWS))

    def _of_the_search(self, call: Span) -> Iterator[_Circumstance]:
        """A scan of a small table is as quick as a trip, and shows only beside a run in which it had an index."""
        text = queries.text_of(call)
        a, b = (
            [span for span in queries.statements(run.trace) if queries.text_of(span) == text]
            for run in (self._a, self._b)
        )
        if a and b and queries.searches(call):
            before_s, after_s = (sum(map(busy_seconds, own)) / queries.calls(own) for own in (a, b))
            if after_s > _MUCH_SLOWER * (before_s + queries.longest_possible_trip(self._b.trace, call)):
                yield "The statement itself is slower.", Remedy("index", f"{queries.ADD_AN_INDEX}.")


def _cpus_in(run: AnalysedRun, function: str) -> float:
    """Zero if the run wasn't seen computing in that function."""
    own = [
        each
        for each in run.ledger_entries(names.COMPUTE)
        if function and each.span.text(names.CODE_FUNCTION) == function
    ]
    return sum(entry.seconds * cpus_used(entry.span) for entry in own) / (total(own) or 1)
