"""Names the task behind a finding, and gives advice in Celery's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule, names, ranked
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.analysis.step_advice import name_steps, steps_behind
from jobtrace.integrations.celery_.names import CELERY, COUNTDOWN, QUEUE_NAME, RATE_LIMIT

_NEAR_THE_LIMIT = 0.8
_REMEDIES = {
    "mend_task": "Mend what makes the task fail, or shorten its countdown, default_retry_delay or retry_backoff",
    "batch_tasks": "Give each task many items, as the task's chunks() does",
    "send_less": "Keep large data out of the broker: send a path or a key, and have the task load it",
    "run_side_by_side": "Unless each needs the last one's result, send them as a group, or all before the first get()",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    steps = steps_behind(run, finding, CELERY)
    if steps or finding.details.get("system") == CELERY:
        for remedy, text in _REMEDIES.items():
            finding.reword(remedy, text)
    if not steps:
        return
    if finding.cause == "blocked_call" and finding.subject == COUNTDOWN:
        finding.reword(names.BLOCKED, "Send the task with a shorter countdown or an earlier eta")
    elif finding.subject != names.RETRY_DELAY:
        note_failed_tries(run, finding, CELERY)
    name_steps(finding, steps, "Celery")
    if finding.cause == "batch_queue" and (rate := _rate_that_held(run, finding.subject)):
        finding.evidence += f" Its tasks began as fast as its rate_limit of {rate:.3g} a second allows."
        finding.reword("capacity", "Raise the task's rate_limit if you may, or give each task several items.")
    elif finding.cause == "batch_queue":
        queue = ranked(steps, lambda entry: steps[entry].text(QUEUE_NAME))[0][0]
        advice = (
            f"Raise the --concurrency of the workers{f' on queue {queue}' if queue else ''}, or start more of them."
        )
        finding.reword("capacity", advice)


def _rate_that_held(run: AnalysedRun, task: str) -> float:
    """Zero unless the task has a limit, and ran that often. A try's span begins when it is sent, so ends count."""
    tries = [step for step in run.with_role(names.STEP) if step.name == task and step.number(RATE_LIMIT) > 0]
    if len(tries) < 2:
        return 0.0
    rate, ends = tries[0].number(RATE_LIMIT), [step.end for step in tries]
    return rate if len(ends) - 1 >= _NEAR_THE_LIMIT * rate * (max(ends) - min(ends)) / 1e9 else 0.0


RULE = Rule("celery", advise=advise)
