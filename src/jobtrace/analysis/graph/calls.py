"""What a span says of its calls to a server, whether it stands for one or for many."""

import re

from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.core import names
from jobtrace.core.model import Span

_SEARCH = re.compile(r"\b(?:WHERE|JOIN|ORDER BY|filter|query|pipeline|updates|deletes)\b", re.IGNORECASE)
# Connecting takes several trips, so a statement that takes this many times as long is mostly the server's work.
_TIMES_A_CONNECT = 4
# One for TCP, and one for the greeting.
_LEAST_TRIPS_TO_CONNECT = 2


def calls_in(span: Span) -> float:
    calls = max(1.0, span.number(names.COUNT, 1)) if names.COUNT in span.attributes else 1.0
    return max(calls, span.number(names.DB_ROUND_TRIPS)) if names.DB_ROUND_TRIPS in span.attributes else calls


def mean_seconds(span: Span) -> float:
    return busy_seconds(span) / calls_in(span)


def server(span: Span) -> str:
    address, port = span.text(names.SERVER_ADDRESS), span.text(names.SERVER_PORT)
    return (f"{address}:{port}" if port else address) or span.text(names.DB_SYSTEM) or "the database"


def text_of(span: Span) -> str:
    return span.text(names.DB_QUERY_TEXT) or span.text("db.statement") or span.name


def searches(span: Span) -> bool:
    """Whether the statement looks for rows, which is what an index can quicken."""
    return _SEARCH.search(text_of(span)) is not None


def outlasts_connecting(seconds: float, connect_s: float) -> bool:
    return 0 < _TIMES_A_CONNECT * connect_s < seconds


def round_trip_seconds(spans: list[Span]) -> float:
    """The quicker calls do next to nothing, so they time the trip. Not the quickest: those may make none."""
    return quantile([(mean_seconds(span), calls_in(span)) for span in spans], 0.25)


def trip_to_server(spans: list[Span]) -> float:
    """Like `round_trip_seconds`, for all the spans of one server. Its statements may all be searches that are slow."""
    connects = [mean_seconds(span) for span in spans if own_category(span) == names.DB_CONNECT and span.error is None]
    calls = [span for span in spans if own_category(span) != names.DB_CONNECT] or spans
    trip_s = round_trip_seconds(calls)
    return trip_by_connecting(calls, trip_s, min(connects, default=0.0)) or trip_s


def trip_by_connecting(calls: list[Span], quick_call_s: float, connect_s: float) -> float:
    """The most that a trip can take, if even the quick calls search for too long to time it. Otherwise 0."""
    are_all_slow = quick_call_s > _LEAST_TRIPS_TO_CONNECT * connect_s and all(map(searches, calls))
    return connect_s / _LEAST_TRIPS_TO_CONNECT if are_all_slow else 0.0


def quantile(timed: list[tuple[float, float]], share: float) -> float:
    """Of seconds, each with the number of calls that took so long."""
    remaining = sum(number for _, number in timed) * share
    for seconds, number in sorted(timed):
        remaining -= number
        if remaining <= 0:
            return seconds
    return 0.0


def is_wait_for_peers(span: Span) -> bool:
    return span.flag(names.YIELDS) and own_category(span) == names.NETWORK
