"""Many calls over the network, one after another or with too few in flight."""

import re
from collections import defaultdict

from jobtrace.analysis.graph.served_calls import server_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.io import remote_calls as calls
from jobtrace.analysis.rules.io import socket_trips
from jobtrace.analysis.rules.io.connecting import Opening, advise_on_slow_phase
from jobtrace.core import formatting as fmt
from jobtrace.core import names, network_names
from jobtrace.core.model import Span

_ONE_AT_A_TIME = 1.3
_MOST_AROUND_A_CALL_S = 0.02
# How many times the usual call's length it takes for a cancellation to be a time-out.
_OVERDUE = 3
_REDIRECTS = (301, 302, 307, 308)
_SIGNING_IN = re.compile(r"/(?:token|login|authenticate)/?$")
_ASK_LESS = Remedy("stop_failing", "Find out why they fail or time out, and stop asking once a few in a row have.")


def part_of(entry: Entry) -> str:
    return places.line_of(entry) if entry.span.role == names.SAMPLE else calls.operation(entry.span)


def _taking_turns(spans: list[Span]) -> list[Span]:
    """A call is judged with those of its route. Routes that are rare, as a crawler's are, are judged together."""
    by_route = defaultdict(list)
    for span in spans:
        by_route[calls.operation(span)].append(span)
    rare = [span for same in by_route.values() if calls.count(same) < calls.MANY for span in same]
    groups = [calls.Group(same) for same in by_route.values() if calls.count(same) >= calls.MANY]
    found = [span for group in groups for span in group.spans if group.takes_turns(span)]
    with_rare = calls.Group(rare if calls.count(rare) >= calls.MANY else [*rare, *found])
    return found + [span for span in rare if with_rare.takes_turns(span)]


def find(run: AnalysedRun) -> Finding | None:
    unspanned = socket_trips.waits(run)
    if total(unspanned) > total(run.entries(names.NETWORK)):
        return socket_trips.finding(run, unspanned)
    return _of_spans(run, unspanned) or (socket_trips.finding(run, unspanned) if unspanned else None)


def _of_spans(run: AnalysedRun, unspanned: list[Entry]) -> Finding | None:
    if not run.entries(names.NETWORK):
        return None
    everything = calls.network_spans(run.trace)
    retried = {entry.span.span_id for entry in run.taken["retries"]}
    many = _taking_turns([span for span in everything if calls.is_call(span) and span.span_id not in retried])
    chosen = {span.span_id for span in many}
    entries = run.entries(names.NETWORK, where=lambda entry: entry.span.span_id in chosen)
    if not entries:
        return None
    parts = ranked(entries, part_of)
    subject = parts[0][0]
    same = [span for span in many if calls.operation(span) == subject]
    if calls.count(same) < calls.MANY:
        same = many
    # urllib3 opens a TLS connection before the request. Many of those are part of what the calls cost.
    connects = defaultdict(list)
    for span in filter(calls.is_connect, everything):
        connects[calls.server(span)].append(span)
    servers = {calls.server(span) for span in many}
    repeated = {
        span.span_id for name in servers if calls.count(connects[name]) >= calls.MANY for span in connects[name]
    }
    entries += run.entries(names.NETWORK, where=lambda entry: entry.span.span_id in repeated)
    own_servers = {calls.server(span) for span in same}
    to_servers = [span for span in many if calls.server(span) in own_servers]
    own_connects = [span for name in own_servers for span in connects[name]]
    opening = Opening(to_servers, own_connects)
    for_cpus = opening.waits_for_a_cpu(run) if opening.is_for_each_call else []
    group = calls.Group(same)
    if opening.is_for_each_call and own_connects:
        # A call that has to connect first is in flight meanwhile.
        group.in_flight = max(group.in_flight, calls.Group(to_servers + own_connects).in_flight)
    evidence = _evidence(group, own_servers) + opening.evidence(len(to_servers) > len(same))
    ids = {span.span_id for span in same}
    evidence += places.made_or_asked_for(run, [entry for entry in entries if entry.span.span_id in ids])
    around = list(dict.fromkeys(places.computing_for(run, entries) + _computing_of_servers(run, many)))
    evidence += places.around_calls(around)
    failed = _failed(same, to_servers)
    evidence += f" {failed:,.0f} of them failed or were cancelled." if failed > group.count / 2 else ""
    is_busy = group.in_flight >= _ONE_AT_A_TIME and calls.keeps_a_cpu_busy(run, same[0])
    evidence += " Their process kept a CPU busy, so more in flight wouldn't help." * is_busy
    if same is not many and len(parts) > 1:
        evidence += f" Other calls: {fmt.ranking(parts[1:])}."
    if unspanned:
        evidence += f" Calls on plain sockets: {fmt.ranking(ranked(unspanned, places.line_of))}."
    needless = _needless(many, same)
    evidence += needless[0]
    remedies = [_ASK_LESS] * (failed > group.count / 2) + needless[1]
    remedies += _remedies(group, opening, total(entries + for_cpus), is_busy)
    is_routine = not unspanned and calls.are_well_arranged(same, group.in_flight, total(entries))
    is_routine &= {remedy.id for remedy in remedies} <= {"side_by_side", "batch", "move_less"}
    return run.finding(
        "remote_round_trips",
        entries + around + unspanned + for_cpus,
        subject,
        evidence,
        remedies,
        calls=group.count,
        seconds_each=group.busy_s / group.count,
        in_flight=round(group.in_flight, 1),
        connections=opening.connections,
        bytes=group.bytes,
        **({"is_routine": True} if is_routine else {}),
    )


def _needless(many: list[Span], same: list[Span]) -> tuple[str, list[Remedy]]:
    """Evidence and advice for calls that the job could leave out. Only those that weren't folded have a status."""
    statuses = [status for span in many if (status := span.number(names.HTTP_STATUS))]
    if (redirected := sum(status in _REDIRECTS for status in statuses)) > len(statuses) / 3:
        text = "Ask for the address that they are redirected to, minding its scheme and any slash at its end."
        share = fmt.percent(redirected, len(statuses))
        return f" About {share} of the replies were redirects.", [Remedy("go_direct", text)]
    if any(span.text(names.CODE_CALL).startswith("logging.") for span in same):
        text = "A log handler sends each record and waits: put it behind a QueueHandler, or raise its level."
        return "", [Remedy("queue_records", text)]
    if all(_SIGNING_IN.search(span.text(network_names.ROUTE)) for span in same):
        return "", [Remedy("keep_token", "If that fetches a token, keep it until it expires.")]
    return "", []


def _failed(same: list[Span], to_servers: list[Span]) -> float:
    """Not those that were cancelled before an answer was overdue: they lost a race, as between two ways to ask."""
    answered = [span for span in to_servers if span.error is None]
    overdue_s = _OVERDUE * sum(map(calls.seconds_in_flight, answered)) / (calls.count(answered) or 1)

    def lost_a_race(span: Span) -> bool:
        is_cancelled = span.text(names.ERROR_TYPE) == "CancelledError"
        return is_cancelled and calls.seconds_in_flight(span) < overdue_s * calls.count([span])

    return calls.count(span for span in same if span.error is not None and not lost_a_race(span))


def _computing_of_servers(run: AnalysedRun, made: list[Span]) -> list[Entry]:
    """What a library's own thread computes around the calls that it makes for the job."""
    servers = (server_of(run.relations, call, caller) for call in made if (caller := run.trace.parent(call)))
    ids = {thread.span_id for thread in servers if thread is not None}
    own = run.entries(names.COMPUTE, where=lambda entry: entry.within.span_id in ids) if ids else []
    return own if total(own) < _MOST_AROUND_A_CALL_S * calls.count(made) else []


def _evidence(group: calls.Group, servers: set[str]) -> str:
    where = (min(servers) or "one server") if len(servers) == 1 else fmt.count(len(servers), "server")
    how = "one after another" if group.in_flight < _ONE_AT_A_TIME else f"with about {group.in_flight:.0f} in flight"
    if group.in_flight < _ONE_AT_A_TIME and (callers := group.callers_at_once) > 1:
        how = f"mostly one at a time, though {callers} threads made them"
    text = f"{fmt.count(group.count, 'call')} to {where} took {fmt.duration(group.busy_s / group.count)} each, {how}"
    size = group.bytes / group.count
    if size >= 1 and calls.is_to_a_store(group.spans):
        each = fmt.size(size) if size >= 2**20 else f"{size / 1024:.0f} KiB" if size >= 1024 else f"{size:.0f} B"
        text += f", and moved {each} each"
    return f"{text}." + f" In all they moved {group.transfer}." * group.are_large


def _remedies(group: calls.Group, opening: Opening, seconds: float, is_busy: bool) -> list[Remedy]:
    remedies = []
    if group.waited_for_connections:
        of = f" of {group.limit:.0f}" if group.limit else ""
        remedies.append(Remedy("raise_limit", f"Calls waited for a connection: raise the client's limit{of}", seconds))
    elif group.in_flight < _ONE_AT_A_TIME:
        text = "Make the calls side by side, with a pool of threads or asyncio.gather, if none needs another's reply"
        if group.callers_at_once > 1:
            text = "See what keeps those threads from calling at once, such as a lock, a limiter or other work"
        remedies.append(Remedy("side_by_side", text, seconds))
    elif group.in_flight < calls.PLENTY_IN_FLIGHT and not is_busy:
        remedies.append(Remedy("side_by_side", "Allow more calls in flight, if the server can take them", seconds))
    if group.are_large:
        text = (
            "If the link is what limits them, move less: compress, ask for only what is needed, or keep a copy nearby."
        )
        remedies.append(Remedy("move_less", text))
    else:
        text = (
            "Use fewer, larger objects or reads"
            if calls.is_to_a_store(group.spans)
            else "Make fewer calls: batch them, ask for larger pages, or keep a reply that is needed again"
        )
        remedies.append(Remedy("batch", f"{text}."))
    if opening.is_for_each_call and (opening.is_dear or not group.are_large):
        text = "Reuse one session or client, so that its connection stays open"
        reuse = Remedy("reuse_connection", text, seconds * opening.share if opening.is_dear else None)
        remedies.insert(0 if opening.share > 0.5 else len(remedies), reuse)
    return remedies


RULE = Rule(
    "remote_round_trips",
    find,
    claims=(names.NETWORK, names.BLOCKED, names.COMPUTE, names.CPU_WAIT),
    after=("retries", "cpu_throttled"),
    before=("gil_contention", "cpu_contention"),
    part_of=part_of,
    advise=advise_on_slow_phase,
)
