"""What the database rules share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from statistics import median_low

from jobtrace.analysis.graph.calls import calls_in, trip_by_connecting
from jobtrace.analysis.graph.calls import mean_seconds as mean_seconds
from jobtrace.analysis.graph.calls import round_trip_seconds as round_trip_seconds
from jobtrace.analysis.graph.calls import searches as searches
from jobtrace.analysis.graph.calls import server as server
from jobtrace.analysis.graph.calls import text_of as text_of
from jobtrace.analysis.graph.relations import busy_seconds, is_fold, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span, Trace

# Even between regions, a round trip is quicker than this.
_LONG_S = 0.25
FEW = 20
ADD_AN_INDEX = "Look at its plan (EXPLAIN): if each call scans the table, add an index"
FEWER_CALLS = "Do the work in fewer calls (a join, many rows in one statement, a bulk load)"
_MOVE_LESS_DATA = "Fetch or send fewer rows or columns, or use a quicker driver, such as one that reads into Arrow"
# All the work of these is the process's own CPU time.
_IN_PROCESS = ("sqlite", "duckdb")
# A call that is quicker than this never left the process.
_QUICKEST_TRIP_S = 0.00004
_WRITE = re.compile(r"\s*(?:INSERT|UPDATE|DELETE|REPLACE|MERGE)\s", re.IGNORECASE)

_COLUMNS = re.compile(r"^(\s*SELECT\s+[^,(]+,)[^()]{40,}?(\sFROM\s)", re.IGNORECASE)
_IN_TURN = re.compile(r"^\s*(?:COPY|PIPELINE|MULTI)\b|\b(?:LIMIT|BETWEEN)\b", re.IGNORECASE)
_A_BATCH = 500


@lru_cache(1024)
def _shortened(text: str) -> str:
    """An ORM names every column. What tells its statements apart comes after them."""
    is_cut = fmt.shorten(text).endswith("…")
    return fmt.shorten(_COLUMNS.sub(r"\1 …\2", text) if is_cut else text)


def statement(entry: Entry) -> str:
    return _shortened(text_of(entry.span))


def of_costliest_statement(entries: list[Entry]) -> list[Entry]:
    alike = defaultdict(list)
    for entry in entries:
        alike[statement(entry)].append(entry)
    return min(alike.items(), key=lambda pair: (-total(pair[1]), pair[0]))[1]


def is_commit(span: Span) -> bool:
    return span.name.upper() == "COMMIT"


def is_fetch(span: Span) -> bool:
    return span.name.startswith("FETCH")


def is_write(span: Span) -> bool:
    return _WRITE.match(text_of(span)) is not None


def calls(spans: Iterable[Span]) -> float:
    return sum(map(calls_in, spans))


def batch_size(spans: list[Span]) -> float:
    """The rows or commands in a usual one of these calls, if they go through their data in large batches. Else 0."""
    counted = [span for span in spans if not is_fold(span) and names.DB_ROUND_TRIPS not in span.attributes]
    sizes = [max(span.number(names.DB_ROWS), span.number(names.DB_BATCH_SIZE)) for span in counted]
    usual = median_low([size for size in sizes if size] or [0])
    text = text_of(spans[0])
    is_a_load = is_write(spans[0]) and not searches(spans[0])
    is_in_turn = is_a_load or any(map(is_fetch, spans)) or (_IN_TURN.search(text) and "OFFSET" not in text.upper())
    return usual if is_in_turn and usual >= _A_BATCH else 0


def runs(spans: list[Span]) -> float:
    """How often a statement was run. Fetching more of its rows is no new run."""
    return calls(span for span in spans if not is_fetch(span)) or calls(spans)


def may_be_long(span: Span) -> bool:
    return mean_seconds(span) >= _LONG_S / 5


def is_long(seconds: float, round_trip_s: float, calls_in_run: float, connect_s: float) -> bool:
    """Whether a call's time was the server's work rather than the trip there."""
    is_one_of_few = calls_in_run < FEW and not may_be_a_trip(seconds, connect_s)
    return seconds >= _LONG_S or (seconds >= _LONG_S / 5 and (is_one_of_few or seconds > 20 * round_trip_s))


def may_be_a_trip(seconds: float, connect_s: float) -> bool:
    """Connecting takes at least one trip to the server."""
    return seconds <= 1.2 * connect_s


def is_further(trip_s: float, than_s: float) -> bool:
    return trip_s > 2 * than_s + 0.0005


def connect_seconds(trace: Trace) -> dict[str, float]:
    """The quickest connection to each server."""
    quickest: dict[str, float] = {}
    for span in trace.spans:
        if span.attributes.get(names.CATEGORY) == names.DB_CONNECT and span.error is None:
            quickest[server(span)] = min(mean_seconds(span), quickest.get(server(span), span.seconds))
    return quickest


def statements(trace: Trace) -> list[Span]:
    return [span for span in trace.spans if own_category(span) == names.DB]


def longest_possible_trip(trace: Trace, call: Span) -> float:
    """No trip to the call's server takes longer than the quickest thing that was done there."""
    if call.text(names.DB_SYSTEM) and not call.text(names.SERVER_ADDRESS):
        return 0.0
    there = [span for span in statements(trace) if server(span) == server(call) and span.error is None]
    times = [mean_seconds(span) for span in there if not is_fetch(span)]
    quickest = min((seconds for seconds in times if seconds >= _QUICKEST_TRIP_S), default=mean_seconds(call))
    connect_s = connect_seconds(trace).get(server(call), 0.0)
    return trip_by_connecting(there, round_trip_seconds(there), connect_s) or min(quickest, connect_s or quickest)


def _clients_share(run: AnalysedRun, spans: list[Span]) -> float:
    """How much of these calls to a server their driver computed for. Those whose CPU time is known stand for all."""
    cpu = seconds = 0.0
    for span in spans:
        if names.CPU_S in span.attributes and span.text(names.DB_SYSTEM) not in _IN_PROCESS:
            # The thread's CPU time also covers connecting, other tasks of its event loop, and a generator of rows.
            inside = [child for child in run.trace.children(span) if child.role != names.SAMPLE]
            lane = run.relations.samples.of(span)
            others = sum(child.number(names.CPU_S) for child in inside) + sum(
                weight / 1e9
                for sample, weight in (lane.weights([(span.start, span.end)]) if lane else ())
                if sample.flag(names.DURING_CALLS) and sample.text(names.STALL) == names.STALL_COMPUTE
            )
            cpu += max(0.0, span.number(names.CPU_S) - others)
            seconds += busy_seconds(span) - span.number(names.CPU_WAIT_S)
    return min(1.0, cpu / seconds) if seconds > 0 else 0.0


def clients_work(run: AnalysedRun, entries: list[Entry]) -> tuple[str, Remedy] | None:
    """When most of the calls' time is the driver's, nothing that is done to the server would help."""
    share = _clients_share(run, spans_of(entries))
    if share <= 0.5:
        return None
    evidence = f"{fmt.percent(share, 1)} of the statement's time is the client's own CPU time, in the driver."
    return evidence, Remedy("move_less_data", _MOVE_LESS_DATA, share * total(entries))


def owner_note(entries: list[Entry]) -> str:
    """Says so when the calls are mostly a framework's, and not the user's."""
    owned = [entry for entry in entries if names.DB_OWNER in entry.span.attributes]
    seconds, everything = (sum(entry.seconds for entry in found) for found in (owned, entries))
    return (
        f" {fmt.percent(seconds, everything)} of the time is {owned[0].span.text(names.DB_OWNER)}'s own calls."
        if seconds >= everything / 100 > 0
        else ""
    )


def calls_behind(run: AnalysedRun, finding: Finding) -> list[Entry]:
    """Without what a library computed around them."""
    return [entry for entry in run.taken[finding.cause] if entry.category in (names.DB, names.DB_CONNECT)]


def made_through(run: AnalysedRun, finding: Finding, is_wanted: Callable[[str], bool]) -> Span | None:
    """One of many small calls' costliest statement, if a good part of those came through such functions."""
    made = calls_behind(run, finding)
    if finding.cause != "db_round_trips" or not made:
        return None
    same = of_costliest_statement(made)
    placed = [entry for entry in same if is_wanted(entry.span.text(names.CODE_CALL))]
    return costliest(placed).span if total(placed) > total(same) / 3 else None


def in_terms_of(system: str, texts: Mapping[str, str]) -> Callable[[AnalysedRun, Finding], None]:
    """A rule's `advise`, for one kind of database. `texts` are by remedy, and an empty one withdraws the remedy."""

    def advise(run: AnalysedRun, finding: Finding) -> None:
        span = (
            run.trace.by_id.get(finding.span_ids[0]) if finding.cause.startswith("db_") and finding.span_ids else None
        )
        systems = {run.trace.by_id.get(each, span).text(names.DB_SYSTEM) for each in finding.span_ids if span}
        if (len(systems) > 1 or "" in systems) and (made := calls_behind(run, finding)):
            span = costliest(of_costliest_statement(made)).span
        if span is not None and system in (span.text(names.DB_SYSTEM), span.text("db.system")):
            finding.remedies = [remedy for remedy in finding.remedies if texts.get(remedy.id) != ""]
            for remedy_id, text in texts.items():
                finding.reword(remedy_id, text)

    return advise
