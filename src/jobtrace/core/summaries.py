"""What is remembered of a run once its journals have gone, and the name under which a job's runs are grouped."""

import re
from dataclasses import dataclass

from jobtrace.core import names
from jobtrace.core.model import Trace

# What differs from run to run: UUIDs, hashes, timestamps, pids and job numbers, and Kubernetes's generated endings.
_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\d{4}[-_./]\d\d[-_./]\d\d(?:[T _]\d\d[:.]\d\d[:.\d]*Z?)?"
    r"|(?<![0-9a-z])(?=[a-f]{0,63}\d)[0-9a-f]{7,64}(?![0-9a-z])"
    r"|\d{4,}"
    r"|(?<=-)(?!https)[bcdfghjklmnpqrstvwxz2456789]{5}\b"
)
# Commands that only run another.
_WRAPPERS = {"env", "nice", "ionice", "chrt", "taskset", "numactl", "prlimit", "time", "timeout", "nohup", "setsid"}
_WRAPPERS |= {"stdbuf", "flock", "sudo", "xvfb-run"}
_WRAPPERS |= {"uv", "uvx", "pipx", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "mamba", "micromamba"}
# How the labels begin of the facts that not every run records. Those are compared only where both runs have them.
LIBRARY, CPU_MODEL, THREAD_SETTINGS, STOLEN, OUTPUT, LOG_LEVEL, LOCALE, OPEN_FILES, VARIABLES = NOT_ALWAYS_KNOWN = (
    "library ",
    "CPU model",
    "thread settings",
    "CPU time withheld by the hypervisor",
    "standard output",
    "log level",
    "locale",
    "limit on open files",
    "variables",
)


@dataclass(slots=True)
class Summary:
    trace_id: str
    name: str
    job: str
    # Nanoseconds since the Unix epoch: when the run began, and when it was read for this.
    start: int
    made: int
    wall_s: float
    status: str
    # Seconds by cause, and each one's subject.
    causes: dict[str, float]
    subjects: dict[str, str]
    # What `diff` compares of the surroundings, as text by label.
    facts: dict[str, str]
    cpu_s: float
    peak_memory_mib: float

    @property
    def counts_as_successful(self) -> bool:
        """A job whose exit code is never seen, as after `raise SystemExit(main())`, would otherwise have no history."""
        return self.status in ("ok", "unknown")


def stable_name(name: str) -> str:
    return _VARYING.sub("*", name)


def named(job: str, known: list[Summary]) -> list[Summary]:
    """The runs of the job with that name, if there is one."""
    return [run for run in known if run.job == job] or [run for run in known if run.job == stable_name(job)]


def job_of(trace: Trace) -> str:
    """A run that is named only after its run id or a wrapper goes by its first process or scheduler's job."""
    span, name, run_id = trace.root, trace.name, trace.root.text(names.RUN_ID)
    is_a_wrapper = name.removesuffix(" run") in _WRAPPERS and any(each.name == name for each in trace.children(span))
    if name == run_id or (span.role == names.RUN and is_a_wrapper):
        first = (each for each, _ in trace.walk() if each.role in (names.PROCESS, names.JOB) and each.name != run_id)
        span = next(first, span)
        name = name if span is trace.root else span.name
    # A script isn't named after a run, though a run may be named after its script.
    holds_the_id = len(run_id) > 3 and name != run_id and span.role != names.PROCESS
    return stable_name(name.replace(run_id, "*") if holds_the_id else name)[:200]
