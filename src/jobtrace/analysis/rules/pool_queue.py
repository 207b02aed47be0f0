"""Tasks that waited for a free worker, when more workers would have helped."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, costliest, total
from jobtrace.analysis.results import Finding
from jobtrace.analysis.shape import busy_seconds

ORDER = 39


def find(case: Case) -> Finding | None:
    entries = case.entries(names.QUEUE, where=lambda entry: entry.span.role == names.POOL_QUEUE)
    if not entries:
        return None
    queued = costliest(entries).span
    function, kind = queued.name.removeprefix("queued "), queued.text(names.POOL) or "workers"
    workers = queued.number(names.POOL_WORKERS)
    tasks = [task for task in case.with_role(names.TASK) if task.parent_id == queued.parent_id]
    number = sum(task.number(names.COUNT, 1) for task in tasks)
    seconds = words.duration(total(entries))
    evidence = f"Work waited {seconds} for a free worker."
    if number > 0 and workers:
        mean = sum(map(busy_seconds, tasks)) / number
        evidence += (
            f" {words.count(number, 'task')} of {words.duration(mean)} on average shared a pool of {workers:.0f}"
            f" ({kind}), and left CPU to spare."
        )
    advice = f"Give the pool more workers: that saves up to {seconds}, if what the tasks wait for can take the load."
    if not case.shape.samples and case.ledger.totals[names.UNEXPLAINED] > total(entries) / 100:
        advice += " If they wait for a lock, it won't: JOBTRACE_SAMPLE=1 shows whether they do."
    return case.finding("pool_queue", entries, function, evidence, advice, workers=workers)
