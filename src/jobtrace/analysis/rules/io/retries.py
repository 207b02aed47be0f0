"""Calls that failed and were made again, and the back-off between the attempts."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from jobtrace.analysis.graph.intervals import Coverage, Stretch, length_of, merged
from jobtrace.analysis.graph.samples import Lane, lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.io import attempts, retry_delays
from jobtrace.analysis.rules.io import remote_calls as calls
from jobtrace.core import formatting as fmt
from jobtrace.core import names, network_names
from jobtrace.core.model import Span

_IDLE = (names.STALL_SLEEP, names.STALL_WAIT)
_CALLS = (names.NETWORK, names.DB, names.DB_CONNECT)
_OF_A_COMMAND = (*_CALLS, names.BLOCKED, names.UNEXPLAINED, names.COMPUTE, names.STARTUP, names.IMPORTS, names.EXIT)
# A sample's start and end are known only to a tick.
_SAMPLE_EDGE_NS = 60_000_000
# These say "not yet" to a loop that polls, or choose between two ways to do a thing. Nothing has failed.
_NO_FAILURES = (
    *("", "Empty", "Full", "BlockingIOError", "FileExistsError", "FileNotFoundError", "StopIteration"),
    *("AttributeError", "ImportError", "ModuleNotFoundError", "IndexError", "KeyError"),
)
# These libraries sleep for no other reason.
_RETRYING = ("tenacity.", "backoff.", "retrying.", "stamina.")
_NOT_YET = (404, 409, 423, 425)
_SHORTER_BACK_OFF = Remedy("shorter_back_off", "If it recovers quickly, start with a shorter back-off.")


def _back_off(
    run: AnalysedRun, gaps: dict[Lane | None, Coverage], around: set[str], counted: set[Entry]
) -> Iterator[Entry]:
    """The idle time on the path between attempts. A sleep too short for the sampler to see is `unexplained`."""
    idle = run.entries(names.BLOCKED, where=lambda entry: entry.span.text(names.STALL) in _IDLE)
    # A driver may try to connect again and again within one statement.
    idle += run.entries(names.DB, where=lambda entry: entry.span.span_id in around)
    left: dict[str, float] = {}
    for entry in idle + run.entries(names.UNEXPLAINED):
        within, between = entry.within, gaps.get(lane_of(entry.within))
        if between is None or entry in counted:
            continue
        if within.span_id not in left:
            on_path = run.ledger.path.get(within.span_id, [])
            left[within.span_id] = sum(between.between(*stretch) for stretch in on_path) / 1e9
        seconds = min(entry.seconds, left[within.span_id])
        # A brief thread may have the sample of another like it, whose times say nothing of its own.
        if entry.category == names.BLOCKED and lane_of(entry.span) == lane_of(within):
            sample = entry.span
            if between.between(sample.start, sample.end) < sample.number(names.TOTAL_S, sample.seconds) * 1e9 / 10:
                continue
            seconds = min(seconds, between.between(sample.start - _SAMPLE_EDGE_NS, sample.end + _SAMPLE_EDGE_NS) / 1e9)
        if seconds > 0:
            left[within.span_id] -= seconds
            yield run.split(entry, seconds)


def _crowded_out(run: AnalysedRun, spans: list[Span], failed: set[str], gaps: list[Stretch]) -> Iterator[Entry]:
    """An asyncio worker that backs off makes no calls, so the others' calls hold the run up for longer.

    They would have been shared among all the workers. The connections that were opened say how many there are.
    """
    covered = merged(gaps)
    between, resting_s, covered_s = Coverage(covered), length_of(gaps) / 1e9, length_of(covered) / 1e9
    calling_s = sum(calls.seconds_in_flight(span) * between.share(span.start, span.end) for span in spans)
    room_s = min(calling_s + resting_s, covered_s * calls.summed(spans, network_names.CONNECTIONS))
    others = {span.span_id for span in spans} - failed
    for entry in run.entries(names.NETWORK, where=lambda entry: entry.span.span_id in others):
        if room_s > calling_s and (share := between.share(entry.span.start, entry.span.end)):
            yield run.split(entry, entry.seconds * share * (1 - calling_s / room_s))


def _sleeps_after_errors(run: AnalysedRun) -> list[Entry]:
    """The back-off of any client, whether or not its calls have spans."""
    return [
        entry
        for entry in places.stalls(run, *_IDLE)
        if entry.span.text(names.AFTER_ERROR) not in _NO_FAILURES
        or (
            entry.span.text(names.STALL) == names.STALL_SLEEP and entry.span.text(names.CODE_CALL).startswith(_RETRYING)
        )
    ]


def find(run: AnalysedRun) -> Finding | None:
    spans = attempts.possible(run.trace)
    failed, again = attempts.repeated_failures(spans)
    gaps: dict[Lane | None, list[Stretch]] = defaultdict(list)
    cost: dict[str, float] = defaultdict(float)
    for span in failed:
        until = again[span.span_id].start if span.span_id in again else span.end
        # A client such as s3fs makes its calls in a thread of its own, while the caller's waits.
        for lane in {lane_of(span), lane_of(run.trace.parent(span) or span)}:
            gaps[lane].append((span.end, until))
        cost[calls.operation(span)] += (until - span.start) / 1e9
    ids = {span.span_id for span in failed if attempts.never_got_through(span)}
    in_calls = run.entries(*_CALLS, where=lambda entry: entry.span.span_id in ids) if ids else []
    if in_vain := {span.span_id for span in run.trace.breadth_first(attempts.commands_run_in_vain(spans, failed))}:
        in_calls = list(
            dict.fromkeys(in_calls + run.entries(*_OF_A_COMMAND, where=lambda e: e.within.span_id in in_vain))
        )
    between = {lane: Coverage(merged(found)) for lane, found in gaps.items()}
    waits = list(_back_off(run, between, {span.parent_id for span in failed} - ids, set(in_calls))) if failed else []
    counted, lines = {*waits, *in_calls}, set(map(places.line_of, waits))
    sleeps = [entry for entry in _sleeps_after_errors(run) if entry not in counted]
    elsewhere = [entry for entry in sleeps if places.line_of(entry) not in lines]
    delays = [entry for entry in retry_delays.waits(run) if entry not in counted]
    if total(delays) > total(in_calls + waits + sleeps):
        return retry_delays.finding(run, delays, in_calls + waits + sleeps)
    if total(elsewhere) > total(in_calls + waits):
        return _of_sleeps(run, elsewhere, in_calls + waits + sleeps + delays)
    if not in_calls and not waits:
        return None
    delayed: list[Entry] = []
    asleep = {lane_of(entry.within) for entry in waits if entry.span.text(names.STALL) == names.STALL_SLEEP}
    by_lane: dict[Lane | None, list[Span]] = defaultdict(list)
    for span in calls.network_spans(run.trace) if asleep else ():
        by_lane[lane_of(span)].append(span)
    for lane in asleep:
        in_lane = by_lane[lane]
        if any(map(run.graph.is_interleaved, in_lane)):
            delayed += _crowded_out(run, in_lane, ids, gaps[lane])
    waits += sleeps + delays
    subject = min(cost, key=lambda name: (-cost[name], name))
    worst = [span for span in failed if calls.operation(span) == subject]
    reasons = Counter[str]()
    for span in worst:
        reasons[attempts.reason(span)] += round(calls.number(span))
    common = sorted(reasons.items(), key=lambda item: (-item[1], item[0]))[:3]
    why = common[0][0] if len(common) == 1 else ", ".join(f"{reason} ({times:,})" for reason, times in common)
    evidence = f"{_counted(worst)} failed with {why}"
    # A driver's attempts to connect are part of the statement that failed with them.
    counted_in = {span.span_id for span in worst} | {span.parent_id for span in worst}
    if others := [span for span in failed if span.span_id not in counted_in and span.parent_id not in ids]:
        evidence += f", and {calls.count(others):,.0f} others failed too"
    evidence += (
        f". The failed {'runs' if worst[0].role == names.SPAWN else 'calls'} took {fmt.duration(total(in_calls))}"
        if in_calls
        else ""
    )
    if waits:
        longest = _back_off_line(waits)
        place = f", at {fmt.place(longest)}" if names.CODE_LINE in longest.attributes else ""
        opening = ", and the back-off between attempts" if in_calls else ". The back-off between attempts took"
        evidence += f"{opening} {fmt.duration(total(waits))}{place}"
        lines_s = ranked(
            (entry for entry in waits if entry.span.text(names.STALL) == names.STALL_SLEEP), places.line_of
        )
        if rest := [each for each in lines_s if each[0] != fmt.place(longest) and each[1] > total(waits) / 5]:
            evidence += f" and elsewhere: {fmt.ranking(rest)}"
    if total(delayed) > total(in_calls + waits) / 20:
        evidence += f". With workers backing off, the other calls took {fmt.duration(total(delayed))} longer"
    # Otherwise the call has the line, or the statement within which a driver tried again.
    is_placed = any(names.CODE_LINE in entry.span.attributes for entry in waits)
    made = [Entry(span, "", span.seconds, span) for span in worst] + waits
    return run.finding(
        "retries",
        in_calls + waits + delayed,
        subject,
        f"{evidence}.{'' if is_placed else places.made_from(made)}",
        _remedies(worst, total(in_calls), total(waits + delayed), again),
        failures=calls.count(failed),
        reasons=dict(reasons),
        back_off_s=total(waits),
    )


def _back_off_line(waits: list[Entry]) -> Span:
    """A loop that polls each attempt seems to sleep between them too, but in briefer naps."""
    lines = dict(ranked(waits, places.line_of))
    notable = [entry for entry in waits if lines[places.line_of(entry)] > max(lines.values()) / 2] or waits
    return max(spans_of(notable), key=lambda span: span.number(names.TOTAL_S) / (span.number(names.STALL_WAITS) or 1))


def _counted(failed: list[Span]) -> str:
    if failed[0].role == names.SPAWN:
        return f"{fmt.count(calls.count(failed), 'run')} of {fmt.shorten(failed[0].name)}"
    server = calls.server(failed[0]) or failed[0].text(names.DB_SYSTEM) or "a server"
    return f"{fmt.count(calls.count(failed), 'call')} to {server}"


def _of_sleeps(run: AnalysedRun, sleeps: list[Entry], entries: list[Entry]) -> Finding:
    span, own = places.worst_line(sleeps)
    error, seconds = fmt.shorten(span.text(names.AFTER_ERROR), 40), total(own)
    evidence = f"The job backed off for {fmt.duration(seconds)} at {places.describe(span)}"
    evidence += f", after it had caught {error}." if error else "."
    evidence += places.callers(span) + places.others(sleeps, "Other back-offs")
    text = "Log the error and mend its cause, or don't retry it" if error else "Find out why it takes several attempts"
    remedies = [Remedy("mend_failure", text, seconds), _SHORTER_BACK_OFF]
    # What failed has no span, so it can't be counted.
    details = {"failures": 0, "reasons": {}, "back_off_s": total(sleeps), "error": error}
    return run.finding("retries", entries, places.with_function(span), evidence, remedies, **details)


def _may_be_a_poll(refused: Span) -> bool:
    """The next POST to the same address may have another body, so its success says little."""
    return refused.text(names.HTTP_METHOD) != "POST" or attempts.status_of(refused) in _NOT_YET


def _remedies(failed: list[Span], calls_s: float, back_off_s: float, again: dict[str, Span]) -> list[Remedy]:
    seconds = calls_s + back_off_s
    if 2 * sum(map(attempts.is_throttled, failed)) >= len(failed):
        text = "The server is throttling the job. Make fewer calls, spread them out, or have its limit raised"
        return [Remedy("fewer_calls", text, seconds)]
    if 2 * sum(not attempts.may_pass(span) for span in failed) >= len(failed):
        if any(again.get(span.span_id, span).error is None and _may_be_a_poll(span) for span in failed):
            text = "A later attempt succeeded, so this is a poll. Poll more often, or have the other side say when"
            return [Remedy("poll_sooner", text, back_off_s)]
        return [Remedy("retry_less", "Don't retry these, since the server's answer is final", seconds)]
    if failed[0].role == names.SPAWN:
        remedy = Remedy("mend_failure", "Find out from the command's output why it fails", seconds)
    elif not attempts.never_got_through(failed[0]):
        text = "If another transaction holds a lock or conflicts with it, shorten that one, or have one writer do all"
        remedy = Remedy("mend_conflict", text, seconds)
    elif 2 * sum(attempts.status_of(span) >= 400 for span in failed) >= len(failed):
        remedy = Remedy("mend_server", "Find out from the server's log why it fails", seconds)
    else:
        remedy = Remedy("mend_server", "Check that the server is up, and answers within the time-out", seconds)
    return [remedy, _SHORTER_BACK_OFF] if back_off_s > calls_s else [remedy]


RULE = Rule(
    "retries",
    find,
    claims=_OF_A_COMMAND,
    before=("db_connection_churn", "db_slow_query", "process_startup", "slow_child", "slow_imports"),
)
