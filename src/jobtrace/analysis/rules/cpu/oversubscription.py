"""More of the job's own threads or workers than it has CPUs, where fewer would be quicker."""

import math

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.cpu import demand
from jobtrace.core import formatting as fmt
from jobtrace.core import names

# A library's threads spin while they wait for each other, so a few too many cost much. Workers merely take turns, and
# it takes many before their starts and their share of the caches tell.
_THREADS_PER_CPU = 1.5
# Its own threads keep one waiting only while more than one of them for each CPU wants to run. Otherwise they were many
# for just a moment, and other work had the CPUs.
_EXTRA_PER_WAIT = 1.25
_WORKERS_PER_CPU, _WORKERS_OVER = 3, 4


def find(run: AnalysedRun) -> Finding | None:
    waits = run.entries(names.CPU_WAIT)
    found = demand.behind(run, waits) if waits else None
    if found is None or found.cpus < 1:
        return None
    workers, cpus = len(found.workers), found.cpus
    too_many_threads = found.has_native_threads and found.threads >= max(_THREADS_PER_CPU * cpus, workers + 1)
    if not too_many_threads and workers < max(_WORKERS_PER_CPU * cpus, cpus + _WORKERS_OVER):
        return None
    host = found.process.text(names.HOST_NAME)
    entries = [entry for entry in waits if entry.within.text(names.HOST_NAME) == host]
    if too_many_threads:
        # A library's threads spin for a moment as it loads, whatever the job then does with them.
        entries = [entry for entry in entries if run.relations.categorised(entry.within) is None]
        if found.extra_runnable_s < _EXTRA_PER_WAIT * cpus * total(entries):
            return None
    if not entries:
        return None
    enough = math.floor(cpus)
    if too_many_threads:
        subject = f"{found.threads} threads on {found.supply}"
        evidence = f"{fmt.count(workers, 'process', 'processes')} kept {found.threads} threads busy on {found.supply}."
        setting = next(filter(None, (worker.text(names.THREAD_SETTING) for worker in found.workers)), "")
        # Each library counts the calling thread among its own.
        has_two_pools = not setting and found.threads == workers * (2 * found.process.number(names.CPU_COUNT) - 1)
        if has_two_pools:
            evidence += " That is as many as two native libraries start, each with a thread for each CPU."
        else:
            how = f"with {setting}" if setting else "by its own count of CPUs or by a number that the job gave it"
            evidence += f" A native library started them, {how}."
        each = max(1, enough // workers // (1 + has_two_pools))
        text = (
            f"Set OMP_NUM_THREADS, OPENBLAS_NUM_THREADS and MKL_NUM_THREADS, or the library's own setting, to {each}"
            " before the library loads"
        )
        remedies = [Remedy("fewer_threads", text, total(entries), change={"threads": each})]
        remedies.append(Remedy("less_spinning", "It may well save more, since waiting threads spin as if at work."))
    else:
        subject = f"{workers} workers on {found.supply}"
        evidence = f"{workers} of the job's processes took turns on {found.supply}."
        text = f"Start {fmt.count(enough, 'worker')}. os.cpu_count() gives the machine's CPUs, not the job's share."
        remedies = [Remedy("fewer_workers", text, change={"workers": enough})]
        remedies.append(Remedy("more_cpus", "Or give the job a CPU for each worker", total(entries)))
    evidence += f" The run waited {fmt.duration(total(entries))} for a CPU."
    evidence += places.work_behind(run, entries)
    library = places.library_called(line) if (line := places.line_behind(run, entries)) else ""
    details = {"threads": found.threads, "workers": workers, "cpus": cpus, "library": library}
    return run.finding("oversubscription", entries, subject, evidence, remedies, **details)


RULE = Rule("oversubscription", find, claims=(names.CPU_WAIT,), before=("cpu_throttled",), costs_cpu=True)
