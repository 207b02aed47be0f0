"""Names the task behind a finding, and gives advice in Celery's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule, names, ranked
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.analysis.step_advice import name_steps, steps_behind
from jobtrace.integrations.celery_.names import CELERY, COUNTDOWN, QUEUE_NAME, RETRY_DELAY

_DELAYS = {
    COUNTDOWN: "Send the task with a shorter countdown or an earlier eta",
    RETRY_DELAY: "Mend what makes the task fail, or shorten its countdown, default_retry_delay or retry_backoff",
}
_REMEDIES = {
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
    if finding.cause == "blocked_call" and finding.subject in _DELAYS:
        finding.reword(names.BLOCKED, _DELAYS[finding.subject])
    else:
        note_failed_tries(run, finding, CELERY)
    name_steps(finding, steps, "Celery")
    if finding.cause == "batch_queue":
        queue = ranked(steps, lambda entry: steps[entry].text(QUEUE_NAME))[0][0]
        advice = (
            f"Raise the --concurrency of the workers{f' on queue {queue}' if queue else ''}, or start more of them."
        )
        finding.reword("capacity", advice)


RULE = Rule("celery", advise=advise)
