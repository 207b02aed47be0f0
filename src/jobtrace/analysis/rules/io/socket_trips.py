"""The part of `remote_round_trips` in which the client has no spans, and the sampler counted on its socket."""

from collections import defaultdict

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names

_MANY = 8
_DELAYED_ACK_S = 0.038, 0.055
_NO_DELAY = Remedy(
    "no_delay",
    "If the server is near, 40 ms for each reply points to Nagle's algorithm: send each request in one write, or set"
    " TCP_NODELAY.",
)


def _trips(entries: list[Entry]) -> float:
    return places.summed(entries, names.STALL_TRIPS) + places.summed(entries, names.STALL_CONNECTIONS)


def waits(run: AnalysedRun) -> list[Entry]:
    by_line = defaultdict(list)
    for entry in places.stalls(run, names.STALL_SOCKET):
        by_line[places.line_of(entry)].append(entry)
    return [entry for entries in by_line.values() if _trips(entries) >= _MANY for entry in entries]


def finding(run: AnalysedRun, entries: list[Entry]) -> Finding:
    span, own = places.worst_line(entries)
    server, trips = span.text(names.STALL_TARGET) or "a server", _trips(own)
    evidence = (
        f"The job waited {fmt.duration(total(own))} for {server} at {places.describe(span)}. It waited about"
        f" {max(trips, places.summed(own, names.STALL_WAITS)):,.0f} times, for one reply after another."
        f"{places.callers(span)}"
    )
    side_by_side = "Make the calls side by side, with a pool of threads, if none needs another's reply"
    remedies = [
        Remedy("batch", "Make fewer calls: batch them, or keep a reply that is needed again", total(entries)),
        Remedy("side_by_side", f"{side_by_side}."),
    ]
    if (connections := places.summed(own, names.STALL_CONNECTIONS)) >= _MANY:
        evidence += f" It was seen on {connections:,.0f} different connections."
        remedies.insert(0, Remedy("reuse_connection", "Keep one connection open, and reuse it."))
    if _DELAYED_ACK_S[0] < total(own) / trips < _DELAYED_ACK_S[1]:
        remedies.append(_NO_DELAY)
    evidence += places.others(entries, "All lines")
    entries = entries + places.computing_at(run, entries)
    subject = f"{server} at {fmt.place(span)}"
    return run.finding("remote_round_trips", entries, subject, evidence, remedies, calls=trips, connections=connections)
