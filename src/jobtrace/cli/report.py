"""`jobtrace report`: one offline HTML file."""

import os
from pathlib import Path

import click

from jobtrace.cli.progress import progress
from jobtrace.cli.reading import from_option, load, load_baseline
from jobtrace.core.model import JobtraceError


@click.command()
@click.argument("run", default="last")
@click.argument("run_b", required=False)
@click.option("-o", "--output", metavar="FILE", help="Where to write it; - for stdout. Default: jobtrace-ID.html.")
@from_option
def command(run: str, run_b: str | None, output: str | None, source: str | None) -> None:
    """Write a run's findings and waterfall as one HTML file, or two runs' side by side, or a job's history.

    Each is `last`, a trace id or the start of one, a run id, or an OTLP JSON file. RUN may also be a job's name.
    """
    given = [run] if run_b is None else [run, run_b]
    if output and os.path.exists(output) and any(os.path.exists(n) and os.path.samefile(n, output) for n in given):
        raise JobtraceError(f"{output} holds the run itself; choose another name for the report")
    with progress("Making the report"):
        name, text = _page(run, run_b, source)
    page = text.encode()
    if output == "-":
        click.echo(page, nl=False)
        return
    path = Path(output or f"jobtrace-{name}.html")
    try:
        _write_whole(path, page)
    except OSError as error:
        raise JobtraceError(f"can't write {path}: {error.strerror}") from error
    click.echo(os.fsencode(path))


def _page(run: str, run_b: str | None, source: str | None) -> tuple[str, str]:
    """What to call the page, and the page."""
    from jobtrace.analysis.compare.diff import diff
    from jobtrace.analysis.compare.history import judge
    from jobtrace.analysis.explain import explain
    from jobtrace.cli.summarising import summaries
    from jobtrace.core.summaries import named
    from jobtrace.render import report
    from jobtrace.store.folder import JournalFolder

    if run_b is not None:
        b = load(run_b, source, JournalFolder.read)
        a = load_baseline(run, b, source, JournalFolder.read)
        return f"{a.trace_id[:8]}-{b.trace_id[:8]}", report.report_of_comparison(a, b, diff(a, b))
    try:
        trace = load(run, source, JournalFolder.read)
    except JobtraceError:
        if not (runs := judge(named(run, summaries(source)))):
            raise
        return f"history-{runs[0].run.trace_id[:8]}", report.report_of_history(runs)
    return trace.trace_id[:8], report.report_of_run(trace, explain(trace))


def _write_whole(path: Path, page: bytes) -> None:
    """A full disk must not cost an earlier report of the same name."""
    if path.exists() and not path.is_file():
        path.write_bytes(page)
        return
    path = path.resolve()
    draft = path.with_name(f".jobtrace-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(page)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
