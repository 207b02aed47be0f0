"""What the rules about calls over the network share."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from jobtrace.analysis.graph.calls import quantile
from jobtrace.analysis.graph.intervals import length_of, merged
from jobtrace.analysis.graph.relations import busy_seconds, covered_seconds, is_fold, own_category
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.core import formatting as fmt
from jobtrace.core import names, network_names
from jobtrace.core.model import Span, Trace

MANY = 8
PLENTY_IN_FLIGHT = 32
# Somebody has chosen this many, and the trace can't show that the server would take more. Only a high cost is news.
_CHOSEN_IN_FLIGHT, _WORTH_ASKING_S = 12, 60
_TOO_MANY_ANYWAY = 10_000
# Calls that were all in flight within fewer turns than this cost no more than a few slow ones.
_MANY_TURNS = 4.5
# A call that is this much slower than its like, and this slow, has a cause of its own.
_OUTLIER = 10
_LONG_S = 0.25
_BUSY_SHARE = 0.9
# Below this size, a call's time is the trip rather than the transfer.
_LARGE_BYTES = 1 << 20
_AUTHORITY = re.compile(r"\w+://(?:[^/?#]*@)?([^/?#;]*)")
PHASES = {
    network_names.LOOKUP_S: "name look-up",
    network_names.CONNECT_S: "connecting",
    network_names.TLS_S: "TLS",
}


def network_spans(trace: Trace) -> list[Span]:
    return [span for span in trace.spans if own_category(span) == names.NETWORK]


def is_connect(span: Span) -> bool:
    return span.name.startswith(network_names.CONNECT_PREFIX)


def is_call(span: Span) -> bool:
    """False for the opening of a connection, and for later reads of a reply."""
    return not is_connect(span) and not span.name.endswith(network_names.BODY_SUFFIX)


def url(span: Span) -> str:
    return span.text(names.URL) or span.text("http.url")


def server(span: Span) -> str:
    address, port = span.text(names.SERVER_ADDRESS), span.text(names.SERVER_PORT)
    if not address:
        found = _AUTHORITY.match(url(span))
        return found[1] if found else ""
    return address if port in ("", "80", "443") else f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def operation(span: Span) -> str:
    """Such as "GET api.example.org/users/{id}" or "S3 GetObject lake/events at s3.amazonaws.com"."""
    place, route, method = server(span), span.text(network_names.ROUTE), span.text(names.HTTP_METHOD)
    if route and method:
        return fmt.shorten(f"{method} {place}{route}")
    is_named = (span.text(names.SERVER_ADDRESS) or place) in span.name
    return fmt.shorten(span.name if is_named else f"{span.name} at {place}")


def number(span: Span) -> float:
    return max(1.0, span.number(names.COUNT, 1))


def count(spans: Iterable[Span]) -> float:
    return sum(map(number, spans))


def summed(spans: Iterable[Span], figure: str) -> float:
    return sum([max(0.0, span.number(figure)) for span in spans if figure in span.attributes])


def seconds_in_flight(span: Span) -> float:
    return max(0.0, busy_seconds(span) - max(0.0, span.number(network_names.QUEUED_S)))


def keeps_a_cpu_busy(run: AnalysedRun, call: Span) -> bool:
    process = run.process_of(call)
    return process is not None and process.number(names.PROCESS_CPU_S) > _BUSY_SHARE * process.seconds > 0


def are_well_arranged(spans: list[Span], in_flight: float, seconds: float) -> bool:
    """Whether only more at once or batches would help, which nothing shows the server to offer. A store always does."""
    are_enough = in_flight >= (_CHOSEN_IN_FLIGHT if seconds < _WORTH_ASKING_S else PLENTY_IN_FLIGHT)
    return are_enough and count(spans) < _TOO_MANY_ANYWAY and not is_to_a_store(spans)


def is_to_a_store(spans: list[Span]) -> bool:
    return any(network_names.BUCKET in span.attributes for span in spans)


class Group:
    """Calls that are judged together, whether on the critical path or not."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self.count = count(spans)
        self.busy_s = sum(map(seconds_in_flight, spans))
        # Calls that come in bursts leave gaps in their fold.
        in_parts = _extent(span for span in spans if not is_fold(span)) + sum(map(_in_bursts, filter(is_fold, spans)))
        covered_s = min(_extent(spans), in_parts)
        self.in_flight = max(1.0, self.busy_s / covered_s) if covered_s else 1.0
        self.usual_s = quantile([(_seconds_each(span), number(span)) for span in spans], 0.5)
        # The client's limit on connections, where it is known and made a call wait.
        self.limit = max([span.number(network_names.CONNECTION_LIMIT) for span in spans], default=0.0)
        self.waited_for_connections = self.limit > 0 or summed(spans, network_names.QUEUED_S) > self.busy_s

    @cached_property
    def callers_at_once(self) -> int:
        """How many threads were making these calls over the same stretch of time."""
        by_lane: dict[object, list[int]] = defaultdict(list)
        for span in self.spans:
            by_lane[lane_of(span)] += [span.start, span.end]
        stretches = [(min(times), max(times)) for times in by_lane.values()]
        return round(sum(end - start for start, end in stretches) / (length_of(merged(stretches)) or 1))

    @cached_property
    def bytes(self) -> float:
        return summed(self.spans, network_names.BYTES_RECEIVED) + summed(self.spans, network_names.BYTES_SENT)

    @property
    def are_large(self) -> bool:
        return self.bytes >= _LARGE_BYTES * self.count > 0 and self.busy_s > 0

    @property
    def transfer(self) -> str:
        """Such as "46 MiB at 7 MiB/s", for all the calls together."""
        return f"{fmt.size(self.bytes)} at {fmt.size(self.bytes * self.in_flight / (self.busy_s or 1))}/s"

    def takes_turns(self, span: Span) -> bool:
        is_outlier = _seconds_each(span) > max(_LONG_S, _OUTLIER * self.usual_s)
        return self.count >= max(MANY, _MANY_TURNS * self.in_flight) and not is_outlier


def _extent(spans: Iterable[Span]) -> float:
    return length_of(merged((span.start, span.end) for span in spans)) / 1e9


def _in_bursts(fold: Span) -> float:
    """The time in which any of its calls was in flight."""
    return max(covered_seconds(fold), busy_seconds(fold) / max(1.0, fold.number(names.MOST_IN_FLIGHT)))


def _seconds_each(span: Span) -> float:
    return seconds_in_flight(span) / number(span)
