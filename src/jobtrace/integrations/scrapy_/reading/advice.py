"""Gives advice for a crawl in terms of Scrapy's settings."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, duration, names, total
from jobtrace.core.model import Span
from jobtrace.integrations.scrapy_.names import DELAY, IN_ALL, PER_DOMAIN, SETTING, THROTTLES

_IF_ALLOWED = "if the site allows it"


def _pause(crawl: Span) -> tuple[str, str, str] | None:
    """The setting that spaces the requests out, evidence and advice."""
    if crawl.flag(SETTING + THROTTLES):
        advice = f"Lower AUTOTHROTTLE_START_DELAY or raise AUTOTHROTTLE_TARGET_CONCURRENCY, {_IF_ALLOWED}"
        return THROTTLES, " AutoThrottle spaces Scrapy's requests out.", advice
    if delay_s := crawl.number(SETTING + DELAY):
        evidence = f" Scrapy waits about {duration(delay_s)} between two requests to a site."
        return DELAY, evidence, f"Lower {DELAY}, {_IF_ALLOWED}"
    return None


def _is_the_reactors(span: Span) -> bool:
    """False for a wait or a call that the job's own callback makes, as through another client."""
    call = span.text(names.CODE_CALL)
    return not call or call.startswith(("scrapy.", "twisted.")) or "-packages/twisted/" in span.text(names.CODE_FILE)


def advise(run: AnalysedRun, finding: Finding) -> None:
    if finding.cause not in ("remote_round_trips", "blocked_call"):
        return
    crawl = next((span for span in run.trace.spans if SETTING + DELAY in span.attributes), None)
    if crawl is None:
        return
    pause = _pause(crawl)
    if finding.cause == "blocked_call":
        waits = [entry for entry in run.taken[finding.cause] if entry.category == names.BLOCKED]
        idle_s = total(entry for entry in waits if _is_the_reactors(entry.span) or entry.span.flag(names.YIELDS))
        if pause and idle_s > finding.seconds / 2:
            finding.subject, finding.evidence = pause[0], f"The crawl was idle for {duration(idle_s)}.{pause[1]}"
            finding.remedies = [Remedy("lower_delay", pause[2], idle_s)]
    elif _is_the_reactors(run.trace.by_id[finding.span_ids[0]]):
        limit = min((PER_DOMAIN, IN_ALL), key=lambda name: crawl.number(SETTING + name) or float("inf"))
        finding.evidence += f" Scrapy's {limit} is {crawl.number(SETTING + limit):.0f}."
        finding.reword("side_by_side", pause[2] if pause else f"Raise {limit}, {_IF_ALLOWED}")
        finding.remedies = [each for each in finding.remedies if each.id != "reuse_connection"]
        # With a CPU kept busy, that is what a crawl of so many pages takes.
        finding.details["is_routine"] = not any(each.id == "side_by_side" for each in finding.remedies)


RULE = Rule("scrapy", advise=advise)
