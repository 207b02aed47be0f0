"""Names the task behind a finding, and gives advice in Ray's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule, names
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.analysis.step_advice import name_steps, pool_behind, steps_behind

_RAY = "ray"
_REMEDIES = {
    "more_workers": "Ask for a smaller num_cpus in @ray.remote, since these tasks mostly wait, or add nodes",
    "batch_tasks": "Give each remote call many items",
    "send_less": "Pass NumPy arrays, which aren't unpickled, and call ray.put() once for what the tasks share",
    "run_side_by_side": "Unless each needs the last one's result, call ray.get() once, on the list of them all",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    name_steps(finding, steps_behind(run, finding, _RAY, names.TASK), "Ray")
    note_failed_tries(run, finding, _RAY)
    if _RAY in (pool_behind(run, finding), finding.details.get("system")):
        for remedy, text in _REMEDIES.items():
            finding.reword(remedy, text)
    elif pool_behind(run, finding) == f"{_RAY} actors":
        finding.reword("more_workers", "Spread the calls over more actors, or raise the actor's max_concurrency")
    elif finding.cause == "slow_exit" and _RAY in run.systems and _stops_ray(run, finding):
        advice = 'Ray stops the cluster that ray.init() started. Keep one running, and use ray.init(address="auto")'
        finding.reword("shorten_handlers", advice)


def _stops_ray(run: AnalysedRun, finding: Finding) -> bool:
    if not any(span.name == "launch server" for span in run.with_role(names.SPAWN)):
        return False
    exits = {entry.span.span_id for entry in run.taken[finding.cause]}
    seen = [sample for sample in run.with_role(names.SAMPLE) if sample.parent_id in exits]
    in_ray = sum(sample.number(names.TOTAL_S) for sample in seen if "/ray/_private/" in sample.text(names.CODE_FILE))
    return in_ray > finding.seconds / 2


RULE = Rule(_RAY, advise=advise)
