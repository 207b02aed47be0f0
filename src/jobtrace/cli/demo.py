"""`jobtrace demo`: traces the pipeline in jobtrace/demo, and explains it."""

import os
import shlex
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jobtrace.core.model import JobtraceError, Trace

if TYPE_CHECKING:
    from jobtrace.render.screen import Screen

_PIPELINE = Path(__file__).parents[1] / "demo" / "nightly_orders.py"
_WATERFALL_ROWS = 26


@click.command()
@click.option("--fixed", is_flag=True, help="Run the pipeline with its mistakes mended, to compare with the first run.")
def command(fixed: bool) -> None:
    """Trace a slow pipeline and explain it. Needs no server."""
    from jobtrace.analysis.explain import explain
    from jobtrace.record.settings import flag
    from jobtrace.render import findings, outline, waterfall
    from jobtrace.render.screen import Screen

    if flag(os.environ, "JOBTRACE") is False:
        raise JobtraceError("the JOBTRACE variable turns tracing off; unset it to run the demo")
    for needed_by_the_pipeline in ("jinja2", "requests"):
        if find_spec(needed_by_the_pipeline) is None:
            raise ModuleNotFoundError(name=needed_by_the_pipeline)
    screen = Screen(sys.stdout)
    screen.paragraph(("Tracing a nightly pipeline: SQLite, a thread pool, child processes and a lock.", "dim"))
    trace = _trace_pipeline(fixed)
    explanation = explain(trace)
    screen.line()
    waterfall.print_title(screen, trace)
    waterfall.print_waterfall(screen, trace, outline.most_telling(trace, _WATERFALL_ROWS))
    findings.print_ledger(screen, explanation)
    findings.print_top_findings(screen, explanation, limit=4)
    screen.notes(trace.notes)
    _print_next_commands(screen, trace.trace_id[:8], fixed)


def _trace_pipeline(fixed: bool) -> Trace:
    from jobtrace.cli import launching
    from jobtrace.cli.signals import Forwarder, exit_like
    from jobtrace.cli.summary import read_own_part

    # The demo is a run of its own, even in a shell that is inside another.
    for name in ("TRACEPARENT", "JOBTRACE_RUN_ID", "JOBTRACE_SERVICE"):
        os.environ.pop(name, None)
    environ = {**os.environ, "JOBTRACE": "1"}
    forwarder = Forwarder()
    with tempfile.TemporaryDirectory(prefix="jobtrace-demo-") as folder:
        argv = [sys.executable, str(_PIPELINE), folder, *(["--fixed"] if fixed else [])]
        outcome = launching.run_traced(argv, "nightly orders, fixed" if fixed else "nightly orders", environ, forwarder)
    forwarder.interrupt_from_now_on()
    if outcome.code:
        exit_like(outcome.code)
    if not outcome.trace_id:
        raise JobtraceError("the demo ran, but nothing could be recorded; `jobtrace doctor` says why")
    trace = read_own_part(outcome)
    if len(trace) <= 2:
        raise JobtraceError("the demo's Python didn't load jobtrace; `jobtrace doctor` says why")
    return trace


def _print_next_commands(screen: "Screen", run: str, fixed: bool) -> None:
    if fixed:
        comparing = [("ls", "find the slow run's id"), (f"diff {run} SLOW_RUN", "why that one took longer")]
    else:
        comparing = [("demo --fixed", "the same work, mistakes mended"), (f"diff last {run}", "then compare the two")]
    commands = [
        (f"report {run}", "a page to zoom and search"),
        *comparing,
        ("run -- python job.py", "trace a job of your own"),
    ]
    screen.heading("Next")
    for arguments, purpose in commands:
        screen.line(f"  {_own_command()} {arguments:<24}", (f"# {purpose}" if screen.width >= 80 else "", "dim"))


def _own_command() -> str:
    """How to start this jobtrace again: its environment may not be on the PATH."""
    script, found = Path(sys.executable).with_name("jobtrace"), shutil.which("jobtrace")
    if not script.exists():
        return "jobtrace" if found else f"{shlex.quote(sys.executable)} -m jobtrace"
    if found and script.samefile(found):
        return "jobtrace"
    return shlex.quote(os.path.relpath(script) if Path.cwd() in script.parent.parents else str(script))
