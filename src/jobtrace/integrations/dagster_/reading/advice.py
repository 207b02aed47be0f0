"""Rewords advice in Dagster's terms, each remedy with the seconds that it would save."""

from collections import defaultdict
from collections.abc import Callable
from itertools import takewhile
from statistics import median_low

from jobtrace.analysis.graph.relations import busy_seconds
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.replay.changes import Change, Latencies
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules.db import queries
from jobtrace.analysis.savings import saved_by
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.dagster_ import names

# A round trip to a database in the same zone, and the most that can be called that.
_NEAR_S, _FAR_S = 0.0005, 0.002
_MAX_PRELOADED = 8
_FACTS = {
    "Dagster": names.DAGSTER_VERSION,
    "Dagster executor": names.DAGSTER_EXECUTOR,
    "Dagster start method": names.DAGSTER_START_METHOD,
    "Dagster max_concurrent": names.DAGSTER_MAX_CONCURRENT,
}


def environment(run: AnalysedRun) -> dict[str, str]:
    return {what: value for what, key in _FACTS.items() if (value := _setting(run, key))}


def advise(run: AnalysedRun, finding: Finding) -> None:
    reword = _REWORDINGS.get(finding.cause)
    if reword is not None and names.DAGSTER in run.systems and run.taken[finding.cause]:
        reword(run, finding, run.taken[finding.cause])
    if names.DAGSTER in run.systems:
        _in_a_resource(run, finding)


def _in_a_resource(run: AnalysedRun, finding: Finding) -> None:
    entries = run.taken[finding.cause]
    found = {entry: run.enclosing(entry.within, lambda span: span.name.startswith("resource ")) for entry in entries}
    inside = {entry: span for entry, span in found.items() if span is not None}
    name, seconds = next(iter(ranked(inside, lambda entry: inside[entry].name)), ("", 0.0))
    times = sum(span.name == name for span in run.trace.spans) if seconds > total(entries) / 2 else 0
    if times > 1:
        finding.evidence += f" That is the set-up of {name}, which was done {times} times."
        text = (
            "Each step's process sets its resources up anew. Require this one only where it is used, or connect later."
        )
        finding.remedies.insert(0, Remedy("set_up_less", text))


def _setting(run: AnalysedRun, key: str) -> str:
    return min((span.text(key) for span in run.trace.spans if key in span.attributes), default="")


def _cpu_limit(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    cpus, worst = finding.details.get("cpu_needed", 1), run.process_of(costliest(entries).within)
    where = "the job's"
    if _setting(run, names.DAGSTER_EXECUTOR) == "k8s_job_executor" and worst and _step_of(run, worst):
        where = "each op's (step pods ignore the job's)"
    text = (
        f"On Kubernetes, set container_config.resources.requests.cpu to {cpus} in {where} dagster-k8s/config tag,"
        " and raise or remove limits.cpu."
    )
    finding.remedies = [*(remedy for remedy in finding.remedies if remedy.id != "where"), Remedy("where", text)]


def _step_of(run: AnalysedRun, span: Span) -> Span | None:
    return next((above for above in run.trace.ancestors(span) if above.role == names.STEP), None)


def _startup(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    steps = [step for step in run.with_role(names.STEP) if step.text(names.SYSTEM) == names.DAGSTER]
    workers = {
        process.span_id: process
        for process in run.with_role(names.PROCESS)
        if (step := _step_of(run, process)) is not None and _is_worker_of(run, process, step)
    }
    ours = [entry for entry in entries if (process := run.process_of(entry.within)) and process.span_id in workers]
    # The run's own process starts once whatever the executor, so it has no say in whose problem this is.
    hosts = {host.span_id for step in steps if (host := run.process_of(step)) is not None}
    once = [entry for entry in entries if (process := run.process_of(entry.within)) and process.span_id in hosts]
    if not ours or total(ours) < (total(entries) - total(once)) / 2:
        return
    remedies = []
    if (method := _setting(run, names.DAGSTER_START_METHOD)) in ("spawn", "forkserver"):
        modules = _worth_preloading(run, workers)
        saved = saved_by(run, Change(spares=lambda span: _is_spared_by_fork(run, span, workers, modules)))
        # The server pays for each of them once.
        seconds = (total(ours) if saved is None else saved) - _seconds_to_import(run, workers, modules)
        modules = sorted(module for module in modules if not module.startswith("multiprocessing"))
        if modules and seconds > total(ours) / 10:
            finding.details.update(forkserver_saves_s=round(seconds, 3), preload_modules=modules)
            text = _preloading(method, modules)
            remedies.append(Remedy("preload", text, seconds, saved is None, {"start_method": "forkserver"}))
    saved = saved_by(run, Change(workers={names.DAGSTER: 1}, spares=lambda span: _is_spared_in_process(run, span)))
    if (seconds := (total(ours) if saved is None else saved) - _seconds_to_set_up(run, workers)) > 0:
        finding.details["in_process_saves_s"] = round(seconds, 3)
        text = f"{'Or run' if remedies else 'Run'} the steps one after another in one process, with in_process_executor"
        remedies.append(Remedy("in_process", text, seconds, saved is None, {"executor": "in_process"}))
    if _setting(run, names.DAGSTER_EXECUTOR) == "k8s_job_executor":
        remedies.append(
            Remedy("share_pod", "Steps that needn't have a pod each can share the run's, with multiprocess_executor.")
        )
    finding.subject = "a new process for each step"
    finding.remedies = remedies or [Remedy("merge_ops", "Merge small ops, so that fewer processes start.")]


def _preloading(start_method: str, modules: list[str]) -> str:
    if start_method == "forkserver":
        # What the server has already isn't in the trace, and a new list would replace it.
        return (
            f"Each forked step still imports {', '.join(modules)}. Add them to the fork server's preload_modules,"
            " and keep what it loads now (with no list, your definitions' module)"
        )
    return (
        "Fork each step from a process that has its imports loaded, with start_method: {forkserver:"
        f" {{preload_modules: [{', '.join(modules)}]}}}} in the multiprocess executor's config"
    )


def _is_step_worker(run: AnalysedRun, entry: Entry) -> bool:
    process = run.process_of(entry.within)
    step = _step_of(run, process) if process is not None else None
    return process is not None and step is not None and _is_worker_of(run, process, step)


def _is_worker_of(run: AnalysedRun, process: Span, step: Span) -> bool:
    """Not a child that the op's own code started."""
    between = takewhile(lambda span: span is not step, run.trace.ancestors(process))
    is_inside_op = any(span.role == names.PROCESS or span.text(names.CATEGORY) == names.NO_CATEGORY for span in between)
    return step.text(names.SYSTEM) == names.DAGSTER and not is_inside_op


def _worth_preloading(run: AnalysedRun, workers: dict[str, Span]) -> list[str]:
    by_module: dict[str, float] = defaultdict(float)
    for entry in run.ledger.entries:
        process = run.process_of(entry.within)
        if process and process.span_id in workers and (outermost := _outermost_import(run, entry.within)):
            by_module[outermost.text(names.MODULE)] += entry.seconds
    least = sum(by_module.values()) / 100
    modules = sorted(by_module, key=lambda module: (-by_module[module], module))
    return [each for each in modules if by_module[each] > least and not each.startswith("jobtrace")][:_MAX_PRELOADED]


def _is_spared_by_fork(run: AnalysedRun, span: Span, workers: dict[str, Span], modules: list[str]) -> bool:
    """A forked step has no interpreter to start or tear down, and imports nothing that the server has."""
    process = run.process_of(span)
    if process is None or process.span_id not in workers:
        return False
    if (outermost := _outermost_import(run, span)) is not None:
        return outermost.text(names.MODULE) in modules
    return process.text(names.START_METHOD) != "forkserver" and _is_interpreters_own(run, span, process)


def _seconds_to_import(run: AnalysedRun, workers: dict[str, Span], modules: list[str]) -> float:
    durations = defaultdict(list)
    for worker in workers.values():
        for span, _ in run.trace.walk(worker):
            if span.text(names.MODULE) in modules and _outermost_import(run, span) is span:
                durations[span.text(names.MODULE)].append(span.seconds)
    return sum(map(median_low, durations.values()))


def _outermost_import(run: AnalysedRun, span: Span) -> Span | None:
    found = None
    for above in (span, *run.trace.ancestors(span)):
        if above.role == names.PROCESS:
            break
        found = above if above.category == names.IMPORTS and above.text(names.MODULE) else found
    return found


def _is_interpreters_own(run: AnalysedRun, span: Span, process: Span) -> bool:
    if span.category == names.STARTUP:
        return span.parent_id == process.span_id and span.start <= process.start
    return span.category == names.EXIT and span.parent_id == process.parent_id


def _is_spared_in_process(run: AnalysedRun, span: Span) -> bool:
    """Of a step, only its own work is left, and the delay before it is tried again."""
    found = run.enclosing(span, lambda each: each.role == names.STEP or names.DAGSTER_STEP in each.attributes)
    is_around_op = found is not None and found.role == names.STEP and found.text(names.SYSTEM) == names.DAGSTER
    return is_around_op and span.text(names.DAGSTER_WAIT) != "retry"


def _seconds_to_set_up(run: AnalysedRun, workers: dict[str, Span]) -> float:
    """The resources of the worker that took longest over them, which one process still needs once."""

    def is_resource(span: Span) -> bool:
        is_users = span.text(names.CATEGORY) == names.NO_CATEGORY and names.DAGSTER_STEP not in span.attributes
        return is_users and bool((run.trace.parent(span) or span).category)

    return max(
        sum(span.seconds for span, _ in run.trace.walk(worker) if is_resource(span)) for worker in workers.values()
    )


def _imports(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    """A run with too few processes for `process_startup`."""
    again = total(entry for entry in entries if _is_step_worker(run, entry))
    if again and finding.subject.partition(".")[0] == "dagster":
        finding.remedies.append(Remedy("in_process", "With in_process_executor only one process imports it", again))


def _definitions(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    """Whatever a process computes in Dagster's own functions before its run begins is the loading of definitions."""
    loading = [
        entry
        for entry in entries
        if entry.within.role == names.PROCESS and entry.span.text(names.CODE_CALL).startswith("dagster.")
    ]
    if total(loading) > total(entries) / 2:
        finding.subject = f"loading the definitions, at {finding.subject}"
        text = (
            "Every process of every run loads all the definitions. Define fewer jobs and asset selections in this code"
            " location, or split it into several."
        )
        finding.remedies = [Remedy("load_less", text)]


def _spared(latencies: Latencies, entries: list[Entry]) -> float:
    """Of these entries' seconds, those that went on the longer trip."""
    return -sum(
        latencies.added_seconds(entry.span, entry.category) * entry.seconds / (busy_seconds(entry.span) or 1)
        for entry in entries
    )


def _storage(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    own = [entry for entry in entries if _is_dagsters(entry)]
    if total(own) < total(entries) / 2:
        return
    seconds = total(own)
    if not costliest(own).span.text(names.SERVER_ADDRESS):
        text = (
            "This is Dagster's SQLite storage. Put DAGSTER_HOME on a fast local disk, log less from ops, or move to"
            " dagster-postgres"
        )
        finding.remedies = [Remedy("quicker_storage", text, seconds)]
        return
    statements = [span for span in queries.statements(run.trace) if span.text(names.DB_OWNER) == names.DAGSTER]
    trip = queries.round_trip_seconds(statements)
    remedies = []
    if trip > _FAR_S:
        # A diff may have narrowed the finding to one statement, but moving the storage quickens them all.
        every = [entry for entry in run.ledger.entries if entry.category in names.CALLS and _is_dagsters(entry)]
        alike = [entry for entry in every if entry.category == own[0].category]
        closer = {queries.server(costliest(own).span): _NEAR_S * 1e3}
        latencies, whole = Latencies(run, closer), saved_by(run, Change(latency_ms=closer))
        saved = _spared(latencies, alike)
        if whole is not None:
            saved = min(total(alike), whole * saved / (_spared(latencies, every) or 1))
        finding.details["closer_database_saves_s"] = round(saved, 3)
        text = f"Dagster's storage is {fmt.duration(trip)} away. Move it to the zone where the run is"
        remedies.append(Remedy("closer", text, saved, whole is None, {"latency_ms": _NEAR_S * 1e3}))
    if finding.cause == "db_connection_churn":
        text = (
            "Dagster connects anew for almost every event. A pooler beside the run, such as PgBouncer, saves {saving}."
        )
        remedies.append(Remedy("pooler", text, seconds))
    else:
        text = "Every event and every context.log line is written at once, so fewer steps and less logging help"
        remedies.append(Remedy("log_less", f"{text} too." if remedies else text, seconds))
    finding.remedies = remedies


def _is_dagsters(entry: Entry) -> bool:
    return entry.span.text(names.DB_OWNER) == names.DAGSTER


def _wait(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> None:
    kind, seconds = ranked(entries, lambda entry: entry.span.text(names.DAGSTER_WAIT))[0]
    span = costliest(entry for entry in entries if entry.span.text(names.DAGSTER_WAIT) == kind).span
    if kind == "run_queue":
        finding.subject = "Dagster's run queue"
        text = (
            "Raise the instance's limits on concurrent runs, or give the run a higher dagster/priority. If no limit"
            " was reached, lower the run coordinator's dequeue_interval_seconds"
        )
    elif kind == "slot" and (pool := span.text(names.DAGSTER_POOL)):
        finding.subject = f"pool {pool}"
        text = f"Raise the limit of the concurrency pool {pool}, or the executor's max_concurrent"
    elif kind == "slot":
        now = f" (now {limit})" if (limit := _setting(run, names.DAGSTER_MAX_CONCURRENT)) else ""
        finding.subject = "the executor's slots"
        text = f"Raise the executor's max_concurrent{now}, or its tag_concurrency_limits"
    elif kind == "retry":
        text = "Mend what makes the step fail, or shorten its RetryPolicy's delay"
    else:
        return
    finding.remedies = [Remedy(kind, text, seconds)]


_REWORDINGS: dict[str, Callable[[AnalysedRun, Finding, list[Entry]], None]] = {
    "cpu_throttled": _cpu_limit,
    "process_startup": _startup,
    "slow_imports": _imports,
    "hot_code": _definitions,
    "gc_pauses": _definitions,
    "db_connection_churn": _storage,
    "db_round_trips": _storage,
    "batch_queue": _wait,
    "retries": _wait,
}


RULE = Rule("dagster", advise=advise, environment=environment)
