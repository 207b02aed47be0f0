"""Time between a program's last line and its process being gone."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, costliest, total
from jobtrace.analysis.results import Finding

ORDER = 71


def find(case: Case) -> Finding | None:
    entries = case.entries(names.EXIT, where=lambda entry: entry.span.role != names.PHASE)
    if not entries:
        return None
    worst = costliest(entries).span
    process = case.process_of(worst) or worst
    # Only a parent can see the teardown, so those spans hang under the spawn.
    teardown = total(entry for entry in entries if (case.trace.parent(entry.span) or worst).role != names.PROCESS)
    handlers = total(entries) - teardown
    evidence = (
        f"After the program's last line, exit handlers took {words.duration(handlers)} and freeing the interpreter"
        f" {words.duration(teardown)}."
    )
    samples = [child for child in case.trace.children(worst) if child.role == names.SAMPLE]
    if samples:
        evidence += f" Mostly at {words.place(max(samples, key=lambda sample: sample.number(names.TOTAL_S)))}."
    if teardown > handlers:
        advice = (
            "Python frees every object at exit. Call gc.freeze() at the end, or os._exit() once files are flushed:"
            f" that saves up to {words.duration(teardown)}."
        )
    else:
        advice = (
            "Shorten the atexit handlers, such as a client's flush timeout:"
            f" that saves up to {words.duration(handlers)}."
        )
    return case.finding("slow_exit", entries, process.name, evidence, advice)
