"""Runnable but not running, with no limit to blame."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.results import REPORTED_SECONDS, REPORTED_SHARE, Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places, surroundings
from jobtrace.analysis.rules.cpu import demand
from jobtrace.core import formatting as fmt
from jobtrace.core import names


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.CPU_WAIT)
    if not entries:
        return None
    span = costliest(entries).within
    host, cores = span.text(names.HOST_NAME), span.number(names.CPU_COUNT)
    own = demand.behind(run, entries)
    seconds = fmt.duration(total(entries))
    subject = f"{fmt.count(cores, 'CPU')} on {host}" if cores and host else "the CPU"
    evidence = f"The run was ready to go but waited {seconds} for a free CPU"
    is_blind = span.text(names.PARENTS_HIDDEN) in ("True", "true")
    evidence += "." if is_blind else ", with no sign of a CPU limit."
    if own is not None and own.used:
        evidence += f" Its own processes there used {own.used:.1f} CPU on average."
    unbinding: list[Remedy] = []
    if own is not None and own.fills_its_cpus:
        if len(own.workers) > cores:
            evidence += f" {len(own.workers)} of them shared {own.supply}."
        bound, unbinding = surroundings.pinning(own.process)
        evidence += bound
        has = "has more busy threads and processes than" if own.threads > cores else "keeps busy all of"
        advice = f"The run {has} its {fmt.count(cores, 'CPU')}."
        advice += " More CPUs would save {saving}; more workers would not."
    elif (niceness := (run.process_of(span) or span).number(names.NICENESS)) > 0:
        evidence += f" It ran at a niceness of {niceness:.0f}, so other work came first."
        advice = "Run it at the usual priority, without nice or os.nice, or reserve its CPUs: that saves {saving}."
    elif is_blind:
        evidence += " It can't see the cgroups above its own, so a CPU limit there can't be told from a busy machine."
        advice = (
            "Look for a CPU limit on the pod, the parent cgroup or the virtual machine, and see how busy the host was."
            f" Without that wait, the run would take up to {seconds} less."
        )
    else:
        advice = (
            "Other work is using these CPUs. Reserving them (a CPU request,"
            " --cpus-per-task) or moving to a quieter machine saves {saving}."
        )
    evidence += places.work_behind(run, entries)
    remedies = [Remedy("more_cpus", advice, total(entries)), *unbinding]
    details = {}
    if own is not None and own.is_own_queue:
        details["behind_own_work"] = True
        computed = total(places.computing(run, names.STALL_COMPUTE, names.STALL_NATIVE))
        if computed > max(total(entries) / 4, REPORTED_SECONDS, REPORTED_SHARE * run.trace.wall_s):
            # Its threads wait only for each other's computing, which is a finding of its own.
            details["is_routine"] = True
    return run.finding("cpu_contention", entries, subject, evidence, remedies, **details)


RULE = Rule("cpu_contention", find, claims=(names.CPU_WAIT,), after=("cpu_throttled",))
