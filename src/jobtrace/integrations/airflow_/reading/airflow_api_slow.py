"""Tasks that wait for Airflow's API server, through which goes every change of state, XCom and variable."""

from statistics import median

from jobtrace.analysis.graph.calls import mean_seconds
from jobtrace.analysis.kit import AnalysedRun, Entry, Finding, Remedy, Rule, duration, ranked, total
from jobtrace.analysis.ledger.analysed_run import spans_of
from jobtrace.analysis.rules.places import made_from
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.airflow_ import names

# Any task makes about this many calls.
_USUAL_CALLS = 10
# A call for an XCom that takes this long, and this many times the usual call, is slow because of the value's size.
_LARGE_XCOM_S, _TIMES_THE_USUAL = 0.2, 5


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.ORCHESTRATOR, where=lambda entry: entry.span.text(names.AIRFLOW_WAIT) == names.FOR_API)
    if not entries:
        return None
    spans, parts = spans_of(entries), ranked(entries, lambda entry: entry.span.name.removeprefix("Airflow "))
    counts, usual = list(map(_count, spans)), median(map(mean_seconds, spans))
    least_s = max(_LARGE_XCOM_S, _TIMES_THE_USUAL * usual)
    large = {span.span_id: span for span in spans if "xcom" in span.name.lower() and mean_seconds(span) > least_s}
    if total(entry for entry in entries if entry.span.span_id in large) > total(entries) / 2:
        return _large_xcoms(run, entries, large, usual)
    evidence = (
        f"Tasks waited {duration(total(entries))} in {sum(counts)} calls to Airflow's API server,"
        f" which usually took {duration(usual)}: {fmt.ranking(parts)}."
    )
    if sum(counts) > 2 * _USUAL_CALLS * _tasks_on_path(run):
        evidence += made_from(entries)
        remedy = Remedy("fewer_calls", "Read each variable, connection and XCom once, outside any loop", total(entries))
    else:
        remedy = Remedy("api_server", "Look at the load on the API server and on its database.")
    return run.finding("airflow_api_slow", entries, parts[0][0], evidence, [remedy], calls=sum(counts))


def _count(call: Span) -> int:
    return max(1, int(call.number(names.COUNT, 1)))


def _large_xcoms(run: AnalysedRun, calls: list[Entry], large: dict[str, Span], usual: float) -> Finding:
    """The task also encodes or decodes the value, in the phase around the call."""
    around = {above.span_id for span in large.values() for above in run.trace.ancestors(span)}
    phases = run.entries(names.ORCHESTRATOR, where=lambda entry: entry.span.span_id in around)
    coding = [entry for entry in phases if entry.span.name in (names.PUSH_XCOM, names.RENDER_TEMPLATES)]
    sending = total(entry for entry in calls if entry.span.span_id in large)
    evidence = (
        f"Tasks waited {duration(sending)} for Airflow's API server to take or give large XComs,"
        f" where its usual call took {duration(usual)}."
    )
    if coding:
        evidence += f" Encoding and decoding them took {duration(total(coding))} more."
    text = "Write the value to a file or a table and pass its name, or set an XCom backend that does"
    remedy = Remedy("pass_by_reference", text, sending + total(coding))
    number = sum(map(_count, spans_of(calls)))
    return run.finding("airflow_api_slow", calls + coding, "large XComs", evidence, [remedy], calls=number)


def _tasks_on_path(run: AnalysedRun) -> int:
    return max(1, sum(step.span_id in run.ledger.path for step in run.with_role(names.STEP)))


RULE = Rule(
    "airflow_api_slow", find, claims=(names.ORCHESTRATOR,), after=("top_level_code",), before=("task_overhead",)
)
