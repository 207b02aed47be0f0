"""Puts findings in Redis's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule
from jobtrace.analysis.rules.db.queries import in_terms_of

_WAIT_FOR_OTHERS = {"BLMOVE", "BLMPOP", "BLPOP", "BRPOP", "BRPOPLPUSH", "BZMPOP", "BZPOPMAX", "BZPOPMIN"}
_WAIT_FOR_OTHERS |= {"XREAD", "XREADGROUP"}
_TEXTS = {
    "fewer_calls": "Send many commands at once, in a pipeline or with MGET and MSET",
    "quicken_statement": (
        "See in SLOWLOG GET whether it is slow itself, as KEYS, long scripts and reads of huge values are, or waits"
        " behind another client's command"
    ),
    "move_less_data": (
        "Fetch only what is needed, and only once. Or send fewer commands, each with many keys (MSET, MGET, HSET), or"
        " quicken the driver by installing hiredis"
    ),
    "find_lock_holder": (
        "It probably waited behind another client's command, unless its value was far larger. SLOWLOG GET lists the"
        " commands that held the server up"
    ),
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    texts = _TEXTS
    if finding.subject in _WAIT_FOR_OTHERS:
        waiting = "This command can wait until another client writes. If it did, look at what feeds the key"
        texts = {**texts, "quicken_statement": waiting, "find_lock_holder": waiting}
    in_terms_of("redis", texts)(run, finding)


RULE = Rule("redis", advise=advise)
