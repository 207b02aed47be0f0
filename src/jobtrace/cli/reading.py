"""How every command turns its RUN argument into a trace."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jobtrace.core.model import JobtraceError, Trace
from jobtrace.record.journal.retention import is_run_folder
from jobtrace.render.phrases import printable
from jobtrace.store.folder import JournalFolder
from jobtrace.store.summary import RunSummary

if TYPE_CHECKING:
    from jobtrace.core.summaries import Summary

_FILTERED_IN_A_BACKEND = 300
_BEFORE_LAST = re.compile(r"last~(\d{1,6})")
_PLAINLY_A_RUN = re.compile(r"last(~\d+)?|usual|[0-9a-f]{8,32}")
_USUAL_AMONG = 15
_SCRIPTS = (".py", ".sh")

from_option = click.option(
    "--from", "source", metavar="URL", envvar="JOBTRACE_QUERY_URL", help="Read from this Tempo or Jaeger."
)


format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "line"]),
    default="text",
    help="Markdown for a CI summary or a pull request, or one line for chat.",
)


def is_file(run: str) -> bool:
    """A folder that happens to have a run id's name doesn't hide the run."""
    return run == "-" or (run != "last" and os.path.exists(run) and not os.path.isdir(run))


Reading = Callable[[JournalFolder, str], Trace]


def load(run: str, source: str | None, read: Reading = JournalFolder.read_for_analysis) -> Trace:
    if is_file(run):
        from jobtrace.store.files import read_file

        try:
            return read_file(run)
        except JobtraceError:
            if run.endswith(_SCRIPTS):
                raise JobtraceError(f"{run} is a script, not a run: `jobtrace history` lists a job's runs") from None
            raise
    if os.sep in run and (trace := _in_folder(run, read)) is not None:
        return trace
    try:
        if source:
            from jobtrace.store.remote import Backend

            return Backend(source).load(run)
        folder = JournalFolder()
        return read(folder, folder.resolve(run))
    except JobtraceError:
        # A run id of any of these spellings wins.
        if not _PLAINLY_A_RUN.fullmatch(run) and (trace := _in_folder(run, read)) is not None:
            return trace
        if run == "usual":
            raise JobtraceError("`usual` can only be the first of two runs, as in `jobtrace diff usual last`") from None
        if (back := _BEFORE_LAST.fullmatch(run)) is None:
            raise
    number = int(back[1])
    trace_ids = [each.trace_id for each in list_runs(source, number + 1)] if source else JournalFolder().trace_ids()
    if number >= len(trace_ids):
        raise JobtraceError(f"there is no {run}: there {'is' if len(trace_ids) == 1 else 'are'} only {len(trace_ids)}")
    return load(trace_ids[number], source, read)


def _in_folder(run: str, read: Reading) -> Trace | None:
    return read(*found) if (found := _run_at(run)) else None


def _run_at(run: str) -> tuple[JournalFolder, str] | None:
    """The run whose folder this is, or the last of the runs in it."""
    if not os.path.isdir(run):
        return None
    if is_run_folder((path := Path(run)).name):
        return JournalFolder(path.parent), path.name
    folder = JournalFolder(path)
    return (folder, trace_ids[0]) if (trace_ids := folder.trace_ids()) else None


def in_another_folder(run: str | None) -> tuple[JournalFolder, str] | None:
    """For commands that write beside the journals. Only a path with a slash counts, since a name may be a job's."""
    return _run_at(run) if run and os.sep in run else None


def load_run_or_job(run: str, source: str | None, read: Reading = JournalFolder.read_for_analysis) -> Trace:
    """A job's name stands for its latest run, unless a run has that name."""
    try:
        return load(run, source, read)
    except JobtraceError:
        may_be_a_job = run.endswith(_SCRIPTS) or not (is_file(run) or _PLAINLY_A_RUN.fullmatch(run))
        if not may_be_a_job or not (trace_ids := _kept_runs_of(run, source)):
            raise
    return load(trace_ids[0], source, read)


def _kept_runs_of(job: str, source: str | None) -> list[str]:
    """The ids of the job's runs whose traces can still be read, newest first."""
    from jobtrace.cli.summarising import summaries
    from jobtrace.core.summaries import named

    runs = sorted(named(job, summaries(source)), key=lambda run: -run.start)
    return [run.trace_id for run in still_kept(runs, source)]


def still_kept(runs: "list[Summary]", source: str | None) -> "list[Summary]":
    """A summary outlives its run's journals."""
    folder = JournalFolder()
    return [run for run in runs if source or (folder.path / run.trace_id).is_dir()]


def load_baseline(run: str, other: Trace, source: str | None, read: Reading = JournalFolder.read_for_analysis) -> Trace:
    """`usual` is the run of median length among the latest successful ones of the other's job, before that run."""
    try:
        return load(run, source, read)
    except JobtraceError:
        if run != "usual":
            raise
    from jobtrace.cli.summarising import summaries
    from jobtrace.core.summaries import job_of

    job = job_of(other)
    earlier = [each for each in summaries(source) if each.job == job and each.start < other.start]
    earlier = still_kept([each for each in earlier if each.counts_as_successful], source)
    latest = sorted(sorted(earlier, key=lambda each: each.start)[-_USUAL_AMONG:], key=lambda each: each.wall_s)
    middle = (len(latest) - 1) // 2
    nearest = sorted(range(len(latest)), key=lambda index: abs(index - middle))
    for trace in load_each((latest[index].trace_id for index in nearest), source, read):
        return trace
    raise JobtraceError(f"{job} has no earlier successful run whose trace is still kept")


def load_each(
    trace_ids: Iterable[str], source: str | None, read: Reading = JournalFolder.read_for_analysis
) -> Iterator[Trace]:
    """For where any of them will do. One that has been damaged since it was summarised is passed over."""
    for trace_id in trace_ids:
        try:
            yield load(trace_id, source, read)
        except JobtraceError as error:
            click.echo(f"jobtrace: left out a run: {printable(str(error))}", err=True)


def list_runs(
    source: str | None, limit: int, is_wanted: Callable[[RunSummary], bool] | None = None
) -> list[RunSummary]:
    """The latest `limit` runs, newest first. In a backend, only the latest few hundred are tried against a filter."""
    if source:
        from jobtrace.store.remote import Backend

        return list(filter(is_wanted, Backend(source).runs(max(limit, _FILTERED_IN_A_BACKEND * bool(is_wanted)))))[
            :limit
        ]
    folder = JournalFolder()
    runs = filter(is_wanted, (_summary(folder, trace_id) for trace_id in folder.trace_ids()))
    return sorted(islice(runs, limit), key=lambda run: run.start, reverse=True)


def _summary(folder: JournalFolder, trace_id: str) -> RunSummary:
    try:
        return RunSummary.of(folder.read(trace_id))
    except JobtraceError:
        return RunSummary(trace_id, "", (folder.path / trace_id).stat().st_mtime_ns, 0.0, "damaged")
