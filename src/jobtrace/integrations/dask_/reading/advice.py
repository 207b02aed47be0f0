"""Names the task behind a finding, and gives advice in Dask's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule, names
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.analysis.step_advice import name_steps, pool_behind, steps_behind

_DASK = "dask"
_REMEDIES = {
    "more_workers": "Give the cluster more workers, or raise threads_per_worker (--nthreads)",
    "batch_tasks": "Give each task many items: larger chunks or partitions, or one call for a batch of inputs",
    "send_less": "Load data in the tasks, scatter() once what they share, and gather only what is needed",
    "even_out": "Even the work out, by repartitioning or by splitting the largest input",
    "run_side_by_side": "Unless each needs the last one's result, use client.map() or one compute() for them all",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    name_steps(finding, steps_behind(run, finding, _DASK, names.TASK), "Dask")
    note_failed_tries(run, finding, _DASK)
    if _DASK in (pool_behind(run, finding), finding.details.get("system")):
        for remedy, text in _REMEDIES.items():
            finding.reword(remedy, text)
    elif finding.cause == "remote_round_trips" and finding.subject == "fetch results" and _DASK in run.systems:
        finding.reword("side_by_side", "Fetch them together, with client.gather() or as_completed(with_results=True)")
        finding.reword("batch", _REMEDIES["batch_tasks"])
    elif finding.cause == "process_startup" and _DASK in run.systems and _has_started_the_cluster(run):
        finding.reword("reuse", "Connect to a cluster that is already running, or give Client() processes=False")


def _has_started_the_cluster(run: AnalysedRun) -> bool:
    """Whether the processes that the run started are mostly those in which Dask's tasks ran."""
    workers = {task.number(names.PID) for task in run.with_role(names.TASK) if task.text(names.POOL) == _DASK}
    started = {process.number(names.PID) for process in run.with_role(names.PROCESS) if process is not run.trace.root}
    return 2 * len(started & workers) >= max(1, len(started))


RULE = Rule(_DASK, advise=advise)
