"""`jobtrace history`: a job's runs over time."""

import json
import sys

import click

from jobtrace.analysis.compare.history import Judged, judge
from jobtrace.cli.ls import as_listed
from jobtrace.cli.progress import progress
from jobtrace.cli.reading import format_option, from_option, in_another_folder, load
from jobtrace.cli.summarising import summaries
from jobtrace.core.model import JobtraceError
from jobtrace.core.summaries import job_of, named

_SHOWN_BY_DEFAULT = 100
_SHOWN_OF_AN_ID = 12


def runs_of(job: str | None, source: str | None) -> list[Judged]:
    """`job` is a job's name, or names one of its runs."""
    folder, job = in_another_folder(job) or (None, job)
    with progress("Summarising runs"):
        known = summaries(None if folder else source, folder)
    if job is None:
        return judge(known)
    found = named(job, known)
    # A run's summary outlives its journal.
    if not found and len(job) >= _SHOWN_OF_AN_ID:
        found = next((named(run.job, known) for run in known if run.trace_id.startswith(job)), [])
    if not found:
        try:
            found = named(job_of(load(job, source)), known)
        except JobtraceError:
            jobs = ", ".join(sorted({run.job for run in known})[:10]) or "none"
            raise JobtraceError(f"no job or run named {job!r}; the jobs are: {jobs}") from None
    return judge(found)


def as_json(each: Judged) -> dict[str, object]:
    return as_listed(each.run) | {
        "job": each.run.job,
        "usual_s": each.usual_s,
        "is_outlier": each.is_outlier,
        "cause": each.cause,
        "subject": each.subject,
        "is_change": each.is_change,
        "changes": [vars(change) for change in each.changes],
    }


@click.command()
@click.argument("job", required=False)
@click.option("--json", "wants_json", is_flag=True, help="Print JSON.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="At most this many runs (100, or all with --json).")
@format_option
@from_option
def command(job: str | None, wants_json: bool, limit: int | None, form: str, source: str | None) -> None:
    """Show a job's runs over time, with outliers and lasting changes, and the cause of each.

    JOB is a job's name, or any of its runs. Without one, every job is shown.
    """
    runs = runs_of(job, source)
    if wants_json:
        # One run to a line: indenting ten thousand takes longer than all the rest.
        lines = ",\n".join([json.dumps(as_json(each)) for each in runs[:limit]])
        click.echo(f"[\n{lines}\n]" if lines else "[]")
        return
    shown = runs[: limit or _SHOWN_BY_DEFAULT]
    if not runs:
        click.echo("No runs yet. Try `jobtrace demo`, or `jobtrace run -- python job.py`.", err=True)
    elif form != "text":
        from jobtrace.render import markup

        click.echo(markup.history(shown, form))
    else:
        from jobtrace.render.history import print_history
        from jobtrace.render.screen import Screen

        print_history(Screen(sys.stdout), shown)
    if len(runs) > len(shown) and form != "line":
        click.echo(f"There are {len(runs):,} runs; --limit lists further back.", err=True)
