"""Rewords advice in Airflow's terms."""

from collections.abc import Callable, Iterator

from jobtrace.analysis.kit import AnalysedRun, Entry, Finding, Remedy, Rule, duration, ranked, total
from jobtrace.analysis.ledger.analysed_run import costliest, spans_of
from jobtrace.analysis.results import REPORTED_SECONDS, REPORTED_SHARE
from jobtrace.analysis.rules.io.blocked_call import part_of
from jobtrace.analysis.rules.time_spent import ranked_places
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.airflow_ import names

_FACTS = {
    "Airflow": names.AIRFLOW_VERSION,
    "Airflow executor": names.AIRFLOW_EXECUTOR,
    "Airflow max_active_tasks": names.MAX_ACTIVE_TASKS,
}
# For each wait: the subject, what was waited for, and the advice.
_WAITS = {
    names.FOR_POOL: (
        "pool {pool}",
        "a slot in the pool {pool}, which has {slots} and was full",
        "Give the pool more slots, with `airflow pools set {pool} SLOTS DESCRIPTION`, if what it guards can take it",
    ),
    names.FOR_PARALLELISM: (
        "[core] parallelism",
        "the executor, which runs {slots} at a time and was full",
        "Raise [core] parallelism, if the workers have CPU and memory to spare",
    ),
    names.MAX_ACTIVE_TASKS: (
        "max_active_tasks",
        "other tasks of the run, which may have {active} active",
        "Raise the DAG's max_active_tasks",
    ),
    names.TASK_LIMIT: (
        "{setting} of {task}",
        "other instances of the task, of which {limit} may be active",
        "Raise the task's {setting}, if what it guards can take it",
    ),
    names.FOR_SCHEDULER: (
        "task {task}, scheduled",
        "the scheduler to queue it",
        "The trace doesn't show why. Check the pool {pool}, max_active_tis_per_dag and the scheduler's load.",
    ),
    names.FOR_WORKER: (
        "queue {queue}",
        "a worker to take it from the queue {queue}",
        "Give the queue more workers, or workers that start sooner",
    ),
    names.FOR_RUN: (
        "the DAG run's queue",
        "the scheduler to start it",
        "If other runs of the DAG were active, raise its max_active_runs. A paused DAG's runs stay queued too.",
    ),
    names.FOR_RETRY: ("task {task}", "its next try", "Mend what makes {task} fail, or shorten its retry_delay"),
    names.FOR_SENSOR: (
        "sensor {task}",
        "its condition, between pokes",
        "Schedule the DAG for when the condition holds, or on an asset. "
        "A shorter poke_interval saves at most one interval.",
    ),
    names.FOR_TRIGGER: (
        "task {task}",
        "its trigger, while deferred",
        "Speed up what the trigger waits for. If that had happened already, see that a triggerer has capacity.",
    ),
    names.FOR_INPUT: ("task {task}", "a person's input", "Give the task a default answer and a timeout."),
    names.FOR_PAST: (
        "depends_on_past of {task}",
        "the same task in the DAG's previous run",
        "Turn depends_on_past off if the runs are independent, or speed up the previous run",
    ),
    names.FOR_OTHER_DAG: (
        "DAG {other_dag}",
        "the run {other_run}, which it triggered",
        "See where its time went, with `jobtrace explain {other_run}`. "
        "A shorter poke_interval saves at most one interval.",
    ),
    names.FOR_HEARTBEAT: (
        "[workers] min_heartbeat_interval",
        "its supervisor, which just missed the task's exit and slept until its next heartbeat",
        "Lower [workers] min_heartbeat_interval, if the API server can take more calls",
    ),
}
# The scheduler's loop comes round sooner than this.
_ONE_PASS_S = 3


def environment(run: AnalysedRun) -> dict[str, str]:
    return {what: value for what, key in _FACTS.items() if (value := _setting(run, key))}


def advise(run: AnalysedRun, finding: Finding) -> None:
    entries = run.taken[finding.cause]
    if names.AIRFLOW not in run.systems or not entries:
        return
    if not _REWORDINGS.get(finding.cause, _wait)(run, finding, entries):
        task, seconds = ranked(entries, lambda entry: _task_of(run, entry.within))[0]
        if task and seconds > total(entries) / 2:
            finding.evidence += f" Task {task} had {duration(seconds)} of it."
            finding.details["task"] = task


def notes(run: AnalysedRun) -> Iterator[str]:
    if names.AIRFLOW not in run.systems:
        return
    if run.trace.root_is_implied and run.trace.status != "running":
        yield (
            "Airflow's end of this run wasn't seen, so its status is a guess. It is still going or was cleared,"
            " or a scheduler or API server without JOBTRACE=1 ended it."
        )
    notable = max(REPORTED_SECONDS, REPORTED_SHARE * run.trace.wall_s)
    for late in run.with_role(names.PHASE):
        if late.name == names.AFTER_THE_RUN and late.seconds >= notable:
            last = max((span for span in run.trace.spans if names.TRY_SPAN in span.attributes), key=lambda s: s.end)
            yield (
                f"Airflow ended the run after {duration(run.trace.wall_s - late.seconds)}. Task"
                f" {last.text(names.TASK_ID)} went on for {duration(late.seconds)} more, which the run didn't wait for."
            )
    gaps = run.entries(names.ORCHESTRATOR, where=_is_between_passes)
    if total(gaps) >= notable and len(tasks := spans_of(gaps)) > 1:
        yield (
            f"{len(tasks)} tasks waited {duration(total(gaps))} in all for the scheduler's next pass, after their"
            " upstream had ended. Merge small tasks, or lower [scheduler] scheduler_idle_sleep_time."
        )


def _is_between_passes(entry: Entry) -> bool:
    step = entry.span
    return names.SCHEDULED_AFTER_S in step.attributes and step.number(names.SCHEDULED_AFTER_S) < _ONE_PASS_S


def _setting(run: AnalysedRun, key: str) -> str:
    return min((span.text(key) for span in run.trace.spans if key in span.attributes), default="")


def _try_of(run: AnalysedRun, span: Span) -> Span | None:
    return run.enclosing(span, lambda above: above.role == names.STEP and names.TASK_ID in above.attributes)


def _task_of(run: AnalysedRun, span: Span) -> str:
    step = _try_of(run, span)
    return step.text(names.TASK_ID) if step else ""


def _wait(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    # Each of the job's own lines is a wait by itself, as in the finding's evidence.
    kind, seconds = ranked(entries, lambda entry: entry.span.text(names.AIRFLOW_WAIT) or f"at {part_of(entry)}")[0]
    if kind not in _WAITS:
        return False
    alike = [entry for entry in entries if entry.span.text(names.AIRFLOW_WAIT) == kind]
    span = costliest(alike).span
    step = _try_of(run, span) or span
    limit = _setting(run, names.MAX_ACTIVE_TASKS)
    if kind == names.FOR_SCHEDULER:
        steps = run.with_role(names.STEP)
        same_task = [other for other in steps if other.text(names.TASK_ID) == step.text(names.TASK_ID)]
        if 0 < step.number(names.TASK_LIMIT) <= _active_during(same_task, span):
            kind = names.TASK_LIMIT
        elif limit.isdecimal() and _active_during(steps, span) >= int(limit):
            kind = names.MAX_ACTIVE_TASKS
    facts = {
        "task": step.text(names.TASK_ID),
        "pool": step.text(names.AIRFLOW_POOL) or span.text(names.WAIT_REASON).removeprefix("pool "),
        "queue": step.text(names.AIRFLOW_QUEUE) or "default",
        "slots": span.text(names.AIRFLOW_SLOTS),
        "active": limit,
        "limit": step.text(names.TASK_LIMIT),
        "setting": step.text(names.TASK_LIMIT_SETTING),
        "other_run": span.text(names.TRIGGERED_RUN),
        "other_dag": span.text(names.TRIGGERED_RUN).partition("/")[0],
    }
    subject, awaited, text = (template.format(**facts) for template in _WAITS[kind])
    tasks = {_task_of(run, entry.span) for entry in alike}
    who = f"Task {facts['task']}{' and others' if len(tasks) > 1 else ''}" if facts["task"] else "The run"
    rest = total(entries) - seconds
    finding.subject, finding.evidence = subject, f"{who} waited {duration(seconds)} for {awaited}."
    if kind == names.FOR_RETRY:
        failed = [each for each in run.with_role(names.STEP) if each.error and each.name == step.name]
        if lost := sum(each.seconds for each in run.trace.breadth_first(failed) if _is_execution(each)):
            finding.evidence += f" Its failed tries ran for {duration(lost)}."
    if rest > total(entries) / 10:
        finding.evidence += f" Other waits took {duration(rest)}."
    finding.remedies = [Remedy(kind.rpartition(".")[2], text, seconds)]
    return True


def _active_during(steps: list[Span], wait: Span) -> int:
    """How many of these tries were queued or running, at the most of a few moments in a wait."""
    stretches = [
        (step.start + step.number(names.QUEUED_AFTER_S) * 1e9, step.end)
        for step in steps
        if names.QUEUED_AFTER_S in step.attributes
    ]
    moments = (wait.start + (wait.end - wait.start) * quarter / 4 for quarter in (1, 2, 3))
    return max(sum(start <= moment < end for start, end in stretches) for moment in moments)


def _is_airflows_own(run: AnalysedRun, entry: Entry) -> bool:
    """Not a process that the task's own code started."""
    return run.enclosing(entry.within, _is_execution) is None and _try_of(run, entry.within) is not None


def _is_execution(span: Span) -> bool:
    return span.name.startswith("execute ") and names.TASK_ID in span.attributes


def _straggler(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    """Airflow's own phases cover all of a try, so the general rule can't see where in the task the time went."""
    slowest = run.trace.by_id[finding.span_ids[0]]
    step = _try_of(run, slowest)
    if step is None or not any(map(_is_execution, run.trace.breadth_first([slowest]))):
        # It is one of the threads or processes inside a task.
        return False
    finding.subject, finding.details["task"] = step.name.removeprefix("task "), step.text(names.TASK_ID)
    finding.evidence = (
        f"Task {finding.subject} took {duration(finding.details['straggler_s'])}, against a median of"
        f" {duration(finding.details['median_s'])} for those like it, and left workers idle."
        f" The run waited for it in: {fmt.ranking(ranked_places(entries))}."
    )
    if names.MAP_INDEX in step.attributes:
        finding.reword("even_out", "Expand the task over inputs of about the same size")
    return True


def _one_at_a_time(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    step = _try_of(run, costliest(entries).within)
    # The general rule names the steps themselves, rather than something inside one.
    is_about_tries = any(each.name == f"task {finding.subject}" for each in run.with_role(names.STEP))
    if step is not None and is_about_tries and not step.flag(names.YIELDS):
        text = "`airflow dags test` runs one task at a time. Pass --use-executor, or time the DAG under the scheduler"
        finding.reword("run_side_by_side", text)
    return False


def _startup(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    ours = [entry for entry in entries if _is_airflows_own(run, entry)]
    if total(ours) < total(entries) / 2:
        return False
    finding.subject = "a new process for each task"
    text = "Each task starts a process and loads Airflow's operators again. Merge small tasks, or map over batches."
    finding.remedies = [Remedy("merge_tasks", text)]
    if any(span.name.startswith(names.TASK_CONTAINER) for span in run.with_role(names.PROCESS)):
        text = (
            "Short tasks start sooner on workers that stay up: give them executor='CeleryExecutor' or 'LocalExecutor'."
        )
        finding.remedies.insert(0, Remedy("warm_workers", text))
    return True


def _builds_a_virtualenv(run: AnalysedRun, entry: Entry) -> bool:
    """Such an operator runs the task's function as script.py, and every other command is for the environment."""
    execution = run.enclosing(entry.within, _is_execution)
    is_tasks_own = run.enclosing(entry.within, lambda span: "script.py" in span.name)
    return execution is not None and "Virtualenv" in execution.text(names.AIRFLOW_OPERATOR) and not is_tasks_own


def _commands(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    building = [entry for entry in entries if _builds_a_virtualenv(run, entry)]
    if total(building) > total(entries) / 2:
        finding.subject = f"the virtualenv of {_task_of(run, costliest(building).within)}"
        text = "The task builds its virtualenv before it starts. Set venv_cache_path, or use ExternalPythonOperator"
        finding.remedies = [Remedy("keep_virtualenv", text, total(building))]
    return False


def _imports(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    if finding.subject.partition(".")[0] != "airflow":
        return False
    text = "This is Airflow loading itself. Check that the image ships compiled .pyc files."
    finding.remedies = [Remedy("bytecode", text)]
    return True


def _database(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    seconds = total(entry for entry in entries if entry.span.text(names.DB_OWNER) == names.AIRFLOW)
    if seconds < total(entries) / 2:
        return False
    finding.subject = "Airflow's metadata database"
    text = "These are Airflow's own queries. Move its database closer, or prune it with `airflow db clean`"
    finding.remedies = [Remedy("metadata_database", text, seconds)]
    return True


def _cpu_limit(run: AnalysedRun, finding: Finding, entries: list[Entry]) -> bool:
    process = run.process_of(costliest(entries).within)
    if process is not None and process.text(names.POD_NAME) and _try_of(run, process) is not None:
        if not _is_airflows_own(run, Entry(process, "", 0, process)):
            finding.reword("where", "Set the CPU request and limit in the operator's container_resources.")
        elif "Kubernetes" in _setting(run, names.AIRFLOW_EXECUTOR):
            finding.reword("where", "Set the CPU request and limit with a pod_override in the task's executor_config.")
    return False


# Each returns whether it has said whose time this was.
_REWORDINGS: dict[str, Callable[[AnalysedRun, Finding, list[Entry]], bool]] = {
    "cpu_throttled": _cpu_limit,
    "process_startup": _startup,
    "serial_tasks": _one_at_a_time,
    "slow_child": _commands,
    "slow_imports": _imports,
    "straggler": _straggler,
    "db_connection_churn": _database,
    "db_round_trips": _database,
    "db_slow_query": _database,
}

RULE = Rule("airflow", advise=advise, notes=notes, environment=environment)
