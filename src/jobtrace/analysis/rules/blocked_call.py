"""Any other wait whose place is known."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, costliest, ranked
from jobtrace.analysis.ledger import Entry
from jobtrace.analysis.results import Finding

ORDER = 90

_WHAT_AND_ADVICE = {
    names.STALL_SLEEP: ("slept", "Shorten the sleep, or wait for the event itself"),
    names.STALL_SOCKET: ("waited on a socket", "Make the other end faster, or make the requests side by side"),
    names.STALL_WAIT: ("waited for work that isn't traced", "Trace the other side, or stop waiting for it"),
    names.NETWORK: ("waited for replies", "Make the requests side by side, reuse the connection, or ask for less"),
    names.STALL_CALL: ("was blocked in a call", "See what that call waits for, such as a disk or a device"),
}


def _place(entry: Entry) -> str:
    address = entry.span.text(names.SERVER_ADDRESS)
    name = words.place(entry.span)
    return f"{name} {address}" if address and address not in name else name


def find(case: Case) -> Finding | None:
    entries = case.entries(names.BLOCKED, names.NETWORK)
    entries += case.entries(names.K8S_API, where=lambda entry: entry.span.flag(names.YIELDS))
    if not entries:
        return None
    places = ranked(entries, _place)
    place, seconds = places[0]
    worst = costliest(entry for entry in entries if _place(entry) == place)
    kind = worst.span.text(names.STALL) or (names.STALL_WAIT if worst.span.flag(names.YIELDS) else worst.category)
    what, advice = _WHAT_AND_ADVICE.get(kind, _WHAT_AND_ADVICE[names.STALL_CALL])
    evidence = f"{worst.span.text(names.CODE_FUNCTION) or 'The run'} {what} for {words.duration(seconds)} at {place}."
    if len(places) > 1:
        evidence += f" Other waits: {words.ranking(places[1:])}."
    return case.finding(
        "blocked_call", entries, place, evidence, f"{advice}: that saves up to {words.duration(seconds)}."
    )
