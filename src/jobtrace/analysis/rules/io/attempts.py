"""Finds the calls and commands that failed in a way that may pass, and the attempt that followed each."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from operator import attrgetter

from jobtrace.analysis.graph.intervals import Coverage, Stretch, merged
from jobtrace.analysis.graph.relations import is_fold, own_category
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.rules.io import remote_calls as calls
from jobtrace.core import formatting as fmt
from jobtrace.core import names, network_names
from jobtrace.core.model import Span, Trace

# asyncio ends a call that has timed out by cancelling it, but also one that is no longer wanted.
_CANCELLED = "CancelledError"
# A time-out is at least this long, and this many times as long as the server's usual call.
_SHORTEST_TIME_OUT_S = 0.1
_TIME_OUT_TO_USUAL = 3
# Between two attempts a job may roll back, or connect again. More than that is other work.
_MOST_BETWEEN = 3
_NOT_THE_SERVERS = ("", "KeyboardInterrupt", "SystemExit")
# By the names of drivers' exceptions. A statement's other errors, such as a broken constraint, are answers.
_OF_THE_CONNECTION = re.compile("Connect|Network|Interface|Timeout|TimeOut")
_MAY_PASS_IN_A_DATABASE = re.compile("Operational|[Ll]ock|Serialization|Rollback|Transaction|Busy|Conflict|IOExc")
NOT_THERE = "The job waits in vain for this call. Mend the server or its address, leave the call out, or give up sooner"


def possible(trace: Trace) -> list[Span]:
    """The spans that may be attempts. Those of a database or a command matter only if one of them failed."""
    others = [span for span in trace.spans if span.role == names.SPAWN or _is_to_a_database(span)]
    return calls.network_spans(trace) + (others if any(span.error is not None for span in others) else [])


def _is_to_a_database(span: Span) -> bool:
    return own_category(span) in (names.DB, names.DB_CONNECT)


def never_got_through(span: Span) -> bool:
    """Whether its own time was lost with it. A statement that waited for a lock, or a command that ran, did not."""
    category = own_category(span)
    is_cut_off = category == names.DB and _OF_THE_CONNECTION.search(span.text(names.ERROR_TYPE)) is not None
    return is_cut_off or category in (names.NETWORK, names.DB_CONNECT)


def status_of(span: Span) -> float:
    return span.number(names.HTTP_STATUS) or span.number("http.status_code")


def is_throttled(span: Span) -> bool:
    is_exhausted = span.number(network_names.GRPC_STATUS) == network_names.GRPC_THROTTLED
    return is_exhausted or span.flag(network_names.THROTTLED) or status_of(span) == 429


def may_pass(span: Span) -> bool:
    """Whether it failed in a way that another attempt may mend. A 404 is an answer."""
    if is_throttled(span) or network_names.may_pass(status_of(span)):
        return True
    if span.error is None or span.flag(names.UNFINISHED) or status_of(span) >= 400:
        return False
    if span.role == names.SPAWN:
        return span.number(names.EXIT_CODE, 1) > 0 or not (span.flag(names.STOPPED) or span.flag(names.BACKGROUND))
    if own_category(span) == names.DB:
        return never_got_through(span) or _MAY_PASS_IN_A_DATABASE.search(span.text(names.ERROR_TYPE)) is not None
    if network_names.GRPC_STATUS in span.attributes:
        return span.number(network_names.GRPC_STATUS) in network_names.GRPC_MAY_PASS
    return span.text(names.ERROR_TYPE) not in _NOT_THE_SERVERS


def _failures(spans: list[Span]) -> list[Span]:
    """A call that was cancelled early is no failure: it may have lost a race, as between two ways to ask."""
    answered = defaultdict(list)
    for span in spans:
        if span.error is None and calls.is_call(span):
            answered[calls.server(span)].append(span)
    usual_s = {name: sum(map(calls.seconds_in_flight, same)) / calls.count(same) for name, same in answered.items()}
    return [
        span
        for span in filter(may_pass, spans)
        if span.text(names.ERROR_TYPE) != _CANCELLED
        or span.seconds >= max(_SHORTEST_TIME_OUT_S, _TIME_OUT_TO_USUAL * usual_s.get(calls.server(span), 0))
    ]


def reason(span: Span) -> str:
    error, status = span.text(names.ERROR_TYPE), status_of(span)
    if span.role == names.SPAWN and error.lstrip("-").isdigit():
        return f"exit code {error}" if error.isdigit() else f"signal {error[1:]}"
    if status >= 400:
        return f"HTTP {status:.0f}" + ("" if error.isdigit() or not error else f" {fmt.shorten(error, 40)}")
    return "a time-out or cancellation" if error == _CANCELLED else fmt.shorten(error, 40) or "an error"


def _asked_by(span: Span) -> tuple[object, ...]:
    what = calls.url(span) or calls.operation(span)
    return lane_of(span), what, span.text(names.DB_QUERY_TEXT), *fmt.texts(span, names.COMMAND_ARGS)


def _next_attempts(spans: list[Span], failed: list[Span]) -> dict[str, Span]:
    """For each failed call, by its id, the next of the same thread with the same URL, statement or command."""
    whole: dict[object, list[Span]] = defaultdict(list)
    retries: dict[object, list[Span]] = defaultdict(list)
    folded: dict[object, list[Stretch]] = defaultdict(list)
    for span in sorted(spans, key=attrgetter("start")):
        if is_fold(span):
            folded[lane_of(span), calls.operation(span)].append((span.start, span.end))
        elif not span.name.endswith(network_names.BODY_SUFFIX):
            key = _asked_by(span)
            whole[key].append(span)
            retries[key, span.number(names.RESEND_COUNT)].append(span)
    unseen = {key: Coverage(merged(stretches)) for key, stretches in folded.items()}
    found: dict[str, Span] = {}
    for span in sorted(failed, key=attrgetter("end")):
        key, since = _asked_by(span), max(span.end, span.start + 1)
        # Ids in URLs are masked, so the retries of several tasks are told apart by their numbers, and taken in turn.
        marked = retries[key, span.number(names.RESEND_COUNT) + 1]
        if (at := bisect_left(marked, since, key=attrgetter("start"))) < len(marked):
            found[span.span_id] = marked.pop(at)
        elif (at := bisect_left(same := whole[key], since, key=attrgetter("start"))) < len(same):
            # The recorder keeps a retry whole. After any other call, the next may be hidden in a fold.
            folds = unseen.get((lane_of(span), calls.operation(span)))
            if names.RESEND_COUNT not in same[at].attributes and not (
                folds and folds.between(span.end, same[at].start)
            ):
                found[span.span_id] = same[at]
    return found


def _retried_in_vain(spans: list[Span]) -> list[Span]:
    """Calls that got a final answer, such as a 404, and that the recorder saw being made again all the same."""
    refused = [span for span in spans if status_of(span) >= 400 and not may_pass(span)]
    again = _next_attempts(spans, refused) if refused else {}
    retried = {span_id for span_id, later in again.items() if names.RESEND_COUNT in later.attributes}
    # A client that is challenged for its credentials answers at once, and that is no retry.
    return [span for span in refused if span.span_id in retried and status_of(span) not in (401, 407)]


def _following_closely(spans: list[Span], failed: list[Span], again: dict[str, Span]) -> dict[str, Span]:
    """A job may well run the same statement or command again later, for a reason of its own."""
    starts = defaultdict(list)
    for span in sorted(spans, key=attrgetter("start")):
        starts[lane_of(span)].append(span.start)
    close = dict(again)
    for span in failed:
        if span.span_id in again and not never_got_through(span):
            own = starts[lane_of(span)]
            if bisect_left(own, again[span.span_id].start) - bisect_left(own, span.end) > _MOST_BETWEEN:
                del close[span.span_id]
    return close


def repeated_failures(spans: list[Span]) -> tuple[list[Span], dict[str, Span]]:
    """Those that are part of a series, and by the id of each the attempt that followed it, if any did."""
    failed = _failures(spans) + _retried_in_vain(spans)
    if not failed:
        return [], {}
    again = _following_closely(spans, failed, _next_attempts(spans, failed))
    in_series = {*again, *(span.span_id for span in again.values())}
    # One call that failed slowly and was left at that is a slow call. Several, of one route, are a failing server.
    lost = [span for span in failed if never_got_through(span) and span.text(names.ERROR_TYPE) != _CANCELLED]
    by_operation = Counter[str]()
    for span in lost:
        by_operation[calls.operation(span)] += round(calls.number(span))
    in_series.update(span.span_id for span in lost if by_operation[calls.operation(span)] > 2)
    return [span for span in failed if span.span_id in in_series], again


def commands_run_in_vain(spans: list[Span], failed: list[Span]) -> list[Span]:
    """Those that were run until they worked. Others, such as grep, give their answer by failing now and then."""
    ids = {span.span_id for span in failed if span.role == names.SPAWN}
    alike = defaultdict(list)
    for span in sorted((span for span in spans if span.role == names.SPAWN), key=attrgetter("start")) if ids else ():
        alike[_asked_by(span)].append(span)
    # Where arguments were masked, each run may have had others, as in a search.
    series = [runs[:-1] for key, runs in alike.items() if runs[-1].error is None and "?" not in key]
    return [span for runs in series if all(span.span_id in ids for span in runs) for span in runs]


def how_it_ended(call: Span) -> str:
    """A sentence on a single slow call that failed, or nothing."""
    return f" It failed with {reason(call)}." if call.error is not None and may_pass(call) else ""
