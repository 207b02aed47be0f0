"""Puts findings in MongoDB's terms."""

import re

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule
from jobtrace.analysis.rules.db.queries import in_terms_of

_PLAN = "Look at its plan (explain) for a COLLSCAN that an index would spare"
_TEXTS = {
    "fewer_calls": "Do the work in fewer calls ($in, $lookup, insert_many, bulk_write, a larger batch_size)",
    "bulk_load": "Write the documents with insert_many or bulk_write",
    "quicken_statement": _PLAN,
    "index": _PLAN,
    "move_less_data": (
        "Fetch or send fewer documents or fields, as with a projection, or spare the driver the decoding with"
        " RawBSONDocument"
    ),
    "find_lock_holder": (
        "It was probably held up by other work, unless the slow call's values match far more documents. db.currentOp()"
        " shows what runs at that time"
    ),
}
# Only these have a plan.
_SEARCHES = {"aggregate", "bulkWrite", "count", "delete", "distinct", "find", "findAndModify", "mapReduce", "update"}
_BY_COMMAND = {
    "insert": (
        "An insert pays for each index of its collection and for its write concern. Build the indexes after the load,"
        " write less, or send batches side by side"
    ),
    "createIndexes": "Build the index once, after the load",
}
_NO_FILTER = "It has no filter. Fetch fewer documents, or only the fields that are needed, with a projection"
_BY_ID = (
    "It finds its documents by _id, so no index would help. Move fewer or smaller ones, or send batches side by side"
)
_ONLY_BY_ID = re.compile(r"\w+ \S+ \{(?:filter|query|updates|deletes): \{_id: \?\}\}")
_OTHER_COMMAND = "See in db.currentOp() what it does or waits for while it runs"


def advise(run: AnalysedRun, finding: Finding) -> None:
    texts, command = _TEXTS, finding.subject.partition(" ")[0]
    # A cursor whose command is unknown is a search too.
    if command not in (*_SEARCHES, "FETCH"):
        texts = {**texts, "quicken_statement": _BY_COMMAND.get(command, _OTHER_COMMAND)}
    elif finding.subject.count(" ") == 1 and command == "find":
        texts = {**texts, "quicken_statement": _NO_FILTER}
    elif _ONLY_BY_ID.fullmatch(finding.subject):
        texts = {**texts, "quicken_statement": _BY_ID}
    in_terms_of("mongodb", texts)(run, finding)


RULE = Rule("mongodb", advise=advise)
