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
_WAITING = (
    "This command can wait until another client writes, or until its time-out. Look at what feeds the key, and if the"
    " job is done once the key is empty, use the form that doesn't block"
)
_NO_KEYS = "KEYS goes through every key on the server. Keep the wanted keys in a set, or go through them only once"
_LARGER_COUNT = "Each call looks at only ten entries by default. Pass a larger count, such as 1000"
_BY_COMMAND = {
    **{command: {"quicken_statement": _WAITING, "find_lock_holder": _WAITING} for command in _WAIT_FOR_OTHERS},
    **{command: {"fewer_calls": _LARGER_COUNT} for command in ("SCAN", "HSCAN", "SSCAN", "ZSCAN")},
    "KEYS": {"fewer_calls": _NO_KEYS, "closer": ""},
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    in_terms_of("redis", {**_TEXTS, **_BY_COMMAND.get(finding.subject, {})})(run, finding)


RULE = Rule("redis", advise=advise)
