"""Threads that take turns at the interpreter."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, costliest, total
from jobtrace.analysis.results import Finding

ORDER = 82


def find(case: Case) -> Finding | None:
    entries = case.entries(names.BLOCKED, where=lambda entry: entry.span.text(names.STALL) == names.STALL_GIL)
    if not entries:
        return None
    stall = costliest(entries).span
    seconds = words.duration(total(entries))
    evidence = (
        f"{stall.text(names.CODE_FUNCTION) or 'The run'} waited {seconds} for the GIL while other threads ran Python"
        " code."
    )
    if others := words.texts(stall, names.STALL_OTHERS):
        evidence += f" They were in: {'; '.join(others)}."
    advice = (
        "Only one thread runs Python at a time. Move the computing into processes, each with a CPU:"
        f" that saves up to {seconds}."
    )
    return case.finding("gil_contention", entries, words.place(stall), evidence, advice, other_threads=others)
