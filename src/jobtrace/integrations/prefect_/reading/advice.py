"""Names the task behind a finding, and gives advice in Prefect's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, duration, names, ranked, total
from jobtrace.analysis.ledger.analysed_run import costliest
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.analysis.step_advice import name_steps, steps_behind
from jobtrace.integrations.prefect_.names import PREFECT, RUN_ID, TAGS, TEMPORARY_SERVER

_REMEDIES = {
    "batch_tasks": "Give each task many items, or call a plain function for each inside one task",
    "send_less": "Wrap large arguments in quote(), and give the task cache_policy=NO_CACHE, or pass it a path",
    "run_side_by_side": (
        "Unless each needs the last one's result, start them all with .submit(), .map() or asyncio.gather() before"
        " waiting for any"
    ),
}


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(
        names.STARTUP,
        where=lambda entry: entry.span.name == TEMPORARY_SERVER and entry.span.text(names.SYSTEM) == PREFECT,
    )
    if not entries:
        return None
    evidence = f"Prefect had no server, and took {duration(total(entries))} to start one for this run alone."
    remedy = Remedy("own_server", "Keep `prefect server start` running, and set PREFECT_API_URL", total(entries))
    return run.finding("temporary_server", entries, "Prefect's API", evidence, [remedy])


def advise(run: AnalysedRun, finding: Finding) -> None:
    steps = steps_behind(run, finding, PREFECT)
    if steps or finding.details.get("system") == PREFECT:
        for remedy, text in _REMEDIES.items():
            finding.reword(remedy, text)
    if finding.cause == "retries" and finding.subject == names.RETRY_DELAY:
        _advise_on_retries(run, finding)
    if not steps:
        return
    name_steps(finding, steps, "Prefect")
    note_failed_tries(run, finding, PREFECT)
    if finding.cause == "batch_queue":
        tags = ranked(steps, lambda entry: entry.span.text(TAGS))[0][0]
        workers = max(step.number(names.POOL_WORKERS) for step in steps.values())
        if tags:
            advice = f"Raise the concurrency limit on the task's tags ({tags}): see `prefect concurrency-limit ls`."
        elif workers:
            advice = f"Raise the max_workers of the flow's task runner from {workers:.0f}."
        else:
            advice = "Start the tasks with .submit() or .map(), and wait for their futures afterwards."
        finding.reword("capacity", advice)
    elif finding.cause == "gil_contention":
        finding.remedies.append(Remedy("runner", "In Prefect, give the flow a ProcessPoolTaskRunner."))


def _advise_on_retries(run: AnalysedRun, finding: Finding) -> None:
    delay = costliest(entry for entry in run.taken[finding.cause] if entry.span.name == names.RETRY_DELAY).span
    if delay.text(names.SYSTEM) == PREFECT and (
        retried := run.enclosing(delay, lambda span: RUN_ID in span.attributes)
    ):
        finding.subject = f"{retried.name}: {names.RETRY_DELAY}"
        finding.reword("mend_task", f"Mend what makes {retried.name} fail, or shorten its retry_delay_seconds")


RULE = Rule(
    "temporary_server", find, claims=(names.STARTUP,), before=("process_startup", "slow_imports"), advise=advise
)
