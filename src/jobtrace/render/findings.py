"""Ledgers, findings and comparisons in the terminal."""

from collections.abc import Sequence

from jobtrace.analysis.results import LISTED_SHARE, Comparison, Explanation, Finding, Step
from jobtrace.render import phrases
from jobtrace.render.palette import COLOURS
from jobtrace.render.screen import Screen, column_width, fitted

_MAX_STEPS = 10
_MAX_MINOR = 5
_SMALLEST_S = 0.0005


def print_ledger(screen: Screen, explanation: Explanation) -> None:
    screen.heading("Where the time went")
    entries = sorted(explanation.ledger.items(), key=lambda entry: -entry[1])
    entries = [entry for entry in entries if entry[1] >= _SMALLEST_S] or entries[:1]
    name_width = column_width((category for category, _ in entries), 12)
    room = screen.width - name_width - 17
    with_meanings = room >= 45
    bar_width = min(room - 32 * with_meanings, 30)
    for category, seconds in entries:
        share = phrases.percent(seconds, explanation.wall_s)
        screen.line(
            f"  {category:<{name_width}} {phrases.duration(seconds):>8} {share:>4} ",
            (_bar(seconds, entries[0][1], bar_width), COLOURS[category]),
            (f"  {phrases.MEANINGS[category]}" if with_meanings else "", "dim"),
        )


def print_ledger_line(screen: Screen, explanation: Explanation) -> None:
    """The few categories that matter, for a summary."""
    entries = sorted(explanation.ledger.items(), key=lambda entry: -entry[1])[:5]
    shares = [f"{name} {phrases.duration(seconds)}" for name, seconds in entries if seconds > explanation.wall_s * 0.03]
    if shares:
        screen.paragraph(", ".join(shares), lead="  ")


def print_findings(screen: Screen, findings: Sequence[Finding], wall_s: float | None) -> None:
    """With no `wall_s`, the seconds are differences between two runs."""
    for rank, finding in enumerate(findings, 1):
        if wall_s is None:
            cost = phrases.difference(finding.seconds)
        else:
            cost = f"{phrases.duration(finding.seconds)} ({phrases.percent(finding.seconds, wall_s)})"
        screen.paragraph((finding.cause, "bold"), "  ", (cost, "bold"), "  ", finding.subject, lead=f"  {rank}. ")
        screen.paragraph((f"{phrases.title(finding.cause)}. ", "italic"), finding.evidence, lead="     ")
        if finding.how:
            screen.paragraph(finding.how, lead=("     Changed: ", "bold"))
        if finding.advice:
            screen.paragraph(finding.advice, lead=("     Try: ", "green"))


def print_top_findings(screen: Screen, explanation: Explanation, limit: int | None = None) -> None:
    screen.heading("Findings")
    print_findings(screen, explanation.findings[:limit], explanation.wall_s)
    if not explanation.findings:
        screen.paragraph("None: no one cause costs both 10% of the run and 0.5 s.", lead="  ")


def print_explanation(screen: Screen, explanation: Explanation) -> None:
    print_ledger(screen, explanation)
    print_top_findings(screen, explanation)
    least = explanation.wall_s * LISTED_SHARE
    minor = [finding for finding in explanation.minor_findings if finding.seconds >= least and not finding.is_routine]
    if minor:
        screen.heading("Smaller costs")
    for finding in minor[:_MAX_MINOR]:
        screen.paragraph(f"{finding.cause}  {finding.subject}", lead=f"  {phrases.duration(finding.seconds):>8}  ")
    if explanation.ruled_out:
        screen.heading("Ruled out")
    for suspect in explanation.ruled_out:
        screen.paragraph(suspect, lead="  ")


def print_comparison(screen: Screen, comparison: Comparison) -> None:
    a, b = comparison.a, comparison.b
    for letter, run in (("A", a), ("B", b)):
        lead = (f"{letter}  ", "bold")
        screen.paragraph(run.name[:200], f"  {phrases.duration(run.wall_s)}  ", (run.trace_id, "dim"), lead=lead)
    screen.heading(phrases.verdict(a.wall_s, b.wall_s))
    print_findings(screen, comparison.findings, None)
    if not comparison.findings:
        screen.paragraph("No one cause stands out: none has both 0.5 s and 10% of the difference.", lead="  ")
    categories = [Step(name, a.ledger[name], b.ledger[name]) for name in b.ledger]
    _print_differences(screen, "By category", sorted(categories, key=lambda step: -abs(step.seconds)))
    _print_differences(screen, "By step", comparison.steps[:_MAX_STEPS])
    screen.heading("What changed in the environment")
    for change in comparison.changes:
        screen.paragraph((change.what, "bold"), f": {change.a} -> {change.b}", lead="  ")
    if not comparison.changes:
        screen.paragraph("Nothing that was recorded.", lead="  ")


def _print_differences(screen: Screen, title: str, steps: list[Step]) -> None:
    steps = [step for step in steps if abs(step.seconds) >= _SMALLEST_S]
    if not steps:
        return
    with_both = screen.width >= 56
    figures_width = 28 if with_both else 10
    name_width = column_width([title, *(f"  {step.name}" for step in steps)], min(screen.width - figures_width, 56))
    bar_width = min(screen.width - name_width - figures_width - 1, 24)
    largest = max(abs(step.seconds) for step in steps)
    screen.line()
    screen.line(fitted(name_width, (title, "bold")), (f"{'A':>9}{'B':>9}" * with_both + f"{'B - A':>10}", "dim"))
    for step in steps:
        style = "red" if step.seconds > 0 else "green"
        screen.line(
            fitted(name_width, "  ", _last_part(step.name, name_width - 2)),
            f"{phrases.duration(step.a_s):>9}{phrases.duration(step.b_s):>9}" * with_both,
            (f"{phrases.difference(step.seconds):>10} {_bar(abs(step.seconds), largest, bar_width)}", style),
        )


def _last_part(path: str, width: int) -> str:
    """A step's name goes from the general to the particular, so its end says most."""
    return path if len(path) <= width else "…" + path[len(path) - width + 1 :]


def _bar(value: float, largest: float, width: int) -> str:
    if width <= 0:
        return ""
    halves = max(round(2 * width * value / largest), 1) if largest > 0 else 0
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width)
