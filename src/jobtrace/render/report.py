"""One HTML file that needs no network: the findings, the ledger and a waterfall, of one run or of two."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources

import jinja2
from markupsafe import Markup

from jobtrace import __version__
from jobtrace.analysis.compare.history import Judged
from jobtrace.analysis.results import Comparison, Explanation, Step
from jobtrace.core import names
from jobtrace.core.model import Trace
from jobtrace.render import payload, phrases
from jobtrace.render.history import remark
from jobtrace.render.palette import COLOURS

# In the order that they build on each other.
_SCRIPTS = ("format.js", "run.js", "paint.js", "pane.js", "details.js", "flame.js", "app.js")
_STYLES = ("page.css", "waterfall.css")
_MAX_DIFFERENCES = 6
_MAX_RUNS = 400
_DARK_THEME = re.compile(r':root\[data-theme="dark"\] (\{.*?\})', re.DOTALL)


def report_of_run(trace: Trace, explanation: Explanation) -> str:
    return _page([(trace, explanation)], None)


def report_of_comparison(a: Trace, b: Trace, comparison: Comparison) -> str:
    return _page([(a, comparison.a), (b, comparison.b)], comparison)


def report_of_history(runs: list[Judged]) -> str:
    """`runs` has the newest first. The page has no script, so it follows the system's theme."""
    style = _DARK_THEME.sub(r"@media (prefers-color-scheme: dark) { :root \1 }", _asset("page.css"))
    return _template("history.html").render(
        runs=runs[:_MAX_RUNS], words=phrases, remark=remark, version=__version__, style=Markup(style)
    )


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_as_text
    )
    return environment.from_string(_asset(name))


def _page(runs: Sequence[tuple[Trace, Explanation]], comparison: Comparison | None) -> str:
    # A saving is best seen in the run that still had the cost.
    findings = [
        replace(finding, span_ids=finding.details.get("a_span_ids", finding.span_ids))
        for finding in (comparison or runs[0][1]).findings
    ]
    data = {
        "categories": [(name, COLOURS[name], phrases.MEANINGS[name]) for name in names.CATEGORIES],
        "states": payload.STATES,
        "runs": [payload.pack(trace, explanation) for trace, explanation in runs],
        "findings": [{"cause": finding.cause, "spanIds": finding.span_ids} for finding in findings],
    }
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return _template("report.html").render(
        runs=runs,
        comparison=comparison,
        findings=findings,
        differences=_differences(comparison) if comparison else {},
        notes=(comparison or runs[0][1]).notes,
        categories=sorted(names.CATEGORIES, key=lambda category: -runs[-1][1].ledger[category]),
        words=phrases,
        colours=COLOURS,
        version=__version__,
        style=Markup("\n".join(map(_asset, _STYLES))),
        script=Markup(script),
        # The browser runs this one script and no other, whatever gets into the page.
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        # With no "<" in it, nothing in the data can end its element.
        data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
    )


def _differences(comparison: Comparison) -> dict[str, list[Step]]:
    a, b = comparison.a.ledger, comparison.b.ledger
    categories = sorted((Step(name, a[name], b[name]) for name in b), key=lambda step: -abs(step.seconds))
    tables = {"By category": categories, "By step": comparison.steps}
    return {
        title: [step for step in steps if abs(step.seconds) >= 0.0005][:_MAX_DIFFERENCES]
        for title, steps in tables.items()
    }


def _as_text(value: object) -> object:
    return phrases.printable(value) if type(value) is str else value


def _asset(name: str) -> str:
    return (resources.files("jobtrace.render") / "assets" / name).read_text(encoding="utf-8")
