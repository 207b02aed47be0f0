"""What a slow statement's own text says about why it is slow."""

import re

from jobtrace.analysis.results import Remedy

_ADVICE = {
    r"\bOFFSET\b": "OFFSET reads and drops every earlier row: page by the last key that was seen.",
    r"\bNOT\s+IN\s*\(\s*SELECT\b": "NOT IN may run its subquery for each row: write NOT EXISTS.",
    r"\b(?:WHERE|ON|AND|OR)\s+(?:lower|upper|date|date_trunc|cast|substr|trim|coalesce|strftime|to_char)\s*\(": (
        "A function around a column hides that column's index: compare the column itself, or index the expression."
    ),
}
# These are only something more to try.
_FURTHER = {
    r"[=,]\s*\(\s*SELECT\b": "A subquery there may run for each row: index what it looks up, or join instead.",
    r"^\s*DELETE\b": "A delete also searches each table that refers to this one, so index those foreign keys too.",
}
_FEW_ROWS = 10
_PLAIN_INSERT = r"(?s)\s*(?:INSERT|REPLACE)\b(?!.*\b(?:SELECT|FROM)\b).*\bVALUES\b"
_COPY_IN = r"\s*COPY\s+[^(\s]+(?:\s*\([^)]*\))?\s+FROM\b"
# No plan would make these quicker: they only wait, or go through every row.
_BULK = {
    r"\s*(?:LOCK\b|SELECT\s+(?:pg_advisory_(?:xact_)?lock|GET_LOCK)\w*\()": (
        "It only takes a lock, so find who holds that, and have it let go sooner or run at another time"
    ),
    r"\s*CREATE\s+(?:UNIQUE\s+)?INDEX\b": (
        "Build the index once, after the load, with enough memory to sort in, and check whether it waits for a lock"
    ),
    _COPY_IN: (
        "A load pays for each index, trigger and foreign key of its table: add those afterwards, and check whether it"
        " waits for a lock"
    ),
    r"(?s)\s*SELECT\b(?!.*(?:\b(?:WHERE|JOIN|BY|LIMIT)\b|\(|\.\.\.|…)).*,.*\bFROM\b": (
        "It asks for every row, so an index can't help unless that is a view. Fetch fewer rows or columns, or less"
        " often, and check whether it waits for a lock"
    ),
    _PLAIN_INSERT: (
        "An insert pays for each index, trigger and foreign key of its table. Check whether it waits for a lock, and"
        " for many rows use the database's bulk load"
    ),
}


def is_plain_insert(statement: str) -> bool:
    return re.match(_PLAIN_INSERT, statement, re.IGNORECASE) is not None


def only_adds_rows(statement: str) -> bool:
    return is_plain_insert(statement) or re.match(_COPY_IN, statement, re.IGNORECASE) is not None


def for_bulk_work(statement: str) -> str:
    return next((text for pattern, text in _BULK.items() if re.match(pattern, statement, re.IGNORECASE)), "")


def with_rewrites(remedies: list[Remedy], statement: str) -> list[Remedy]:
    """What the text shows for certain comes first."""
    first, last = (
        [Remedy("rewrite", text) for pattern, text in table.items() if re.search(pattern, statement, re.IGNORECASE)]
        for table in (_ADVICE, _FURTHER)
    )
    return [*first[:2], *remedies, *last, *for_long_lists(statement)]


def for_one_that_was_quick(statement: str, rows: float) -> Remedy:
    """For a statement that another run had too, and got through far sooner."""
    if re.match(r"\s*(?:UPDATE|DELETE)\b", statement, re.IGNORECASE) and 0 < rows <= _FEW_ROWS:
        text = (
            "It changes next to nothing and was quick in A, so unless B lacks an index, it waited for a lock: ask the"
            " database which session blocks it (pg_blocking_pids, sys.innodb_lock_waits)."
        )
        return Remedy("find_lock_holder", text)
    text = (
        "It was quick in A, so compare its plans in both. B's tables may be larger, lack an index, or have stale"
        " statistics (run ANALYZE after a load)."
    )
    return Remedy("compare_plans", text)


def for_long_lists(statement: str) -> list[Remedy]:
    """The recorder cuts a statement short inside a list that is too long to read."""
    text = "If that IN list is very long, use a subquery, a temporary table or one array instead."
    return [Remedy("rewrite", text)] if re.search(r"\bIN\s*\([^()]*\.\.\.$", statement, re.IGNORECASE) else []
