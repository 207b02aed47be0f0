"""Advice for many small queries in the terms of Django's ORM."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule
from jobtrace.analysis.rules.db import queries

_READS = (
    "Load related objects with select_related or prefetch_related, name in only() each field that is read, and look"
    " many up at once with in_bulk or annotate"
)
_WRITES = "Write many objects at once, with bulk_create, or update() or delete() on a queryset"


def advise(run: AnalysedRun, finding: Finding) -> None:
    span = queries.made_through(run, finding, lambda call: call.startswith("django."))
    if span is not None:
        finding.reword("fewer_calls", _WRITES if queries.is_write(span) or queries.is_commit(span) else _READS)


# After the database's own wording.
RULE = Rule("django", advise=advise, after=("mysql", "postgres"))
