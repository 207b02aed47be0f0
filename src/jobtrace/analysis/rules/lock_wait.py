"""Threads that queue for a lock."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, costliest, ranked
from jobtrace.analysis.ledger import Entry
from jobtrace.analysis.results import Finding

ORDER = 81


def part_of(entry: Entry) -> str:
    return words.place(entry.span)


def find(case: Case) -> Finding | None:
    entries = case.entries(names.BLOCKED, where=lambda entry: entry.span.text(names.STALL) == names.STALL_LOCK)
    if not entries:
        return None
    places = ranked(entries, part_of)
    place, seconds = places[0]
    stall = costliest(entry for entry in entries if part_of(entry) == place).span
    evidence = f"{stall.text(names.CODE_FUNCTION) or 'The run'} waited {words.duration(seconds)} for a lock at {place}."
    if others := words.texts(stall, names.STALL_OTHERS):
        evidence += f" Meanwhile other threads were in: {'; '.join(others)}."
    if len(places) > 1:
        evidence += f" Other locks: {words.ranking(places[1:])}."
    advice = (
        f"Move the slow work out from under the lock, or split the lock: that saves up to {words.duration(seconds)}."
    )
    return case.finding("lock_wait", entries, place, evidence, advice, other_threads=others)
