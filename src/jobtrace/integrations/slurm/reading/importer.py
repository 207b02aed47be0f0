"""`jobtrace import slurm`."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo
from zoneinfo import ZoneInfo

import click

from jobtrace.cli.importing import add_alias, save
from jobtrace.core import ids
from jobtrace.core.model import JobtraceError, Span, Trace
from jobtrace.integrations.slurm import names, timeline
from jobtrace.integrations.slurm.reading import job_spans, json_records
from jobtrace.integrations.slurm.reading.records import SACCT_FIELDS, Reader, Record
from jobtrace.store.folder import JournalFolder
from jobtrace.store.journal import JournalReader
from jobtrace.store.text import json_or_yaml, read_output

_JOB_ID = re.compile(r"[0-9]+(_[0-9]+)?")
_JSON_OR_YAML = re.compile(r"\A\s*[{\[]|^jobs:", re.MULTILINE)
_PATIENCE_S = 120
# A job that traced itself without an answer from the controller starts later than Slurm says, never much earlier.
_SAME_JOB_NS = 15 * timeline.SECOND


@click.command()
@click.argument("jobs", metavar="JOBID|FILE...", nargs=-1, required=True)
@click.option(
    "--timezone", metavar="ZONE", help="The zone of a file's times, such as Europe/Oslo. Default: this machine's."
)
def command(jobs: tuple[str, ...], timezone: str | None) -> None:
    """Build one trace from Slurm's records of some jobs.

    A JOBID is looked up with sacct and scontrol. A FILE holds the saved output of either, also as JSON or YAML;
    - is standard input. A job that was traced as it ran keeps its run, and gains its final state.
    """
    zone = _zone(timezone)
    job_ids = [part for job in jobs if not os.path.isfile(job) for part in job.split(",") if _JOB_ID.fullmatch(part)]
    records = _look_up(job_ids) if job_ids else []
    for path in jobs:
        if os.path.isfile(path) or not all(map(_JOB_ID.fullmatch, path.split(","))):
            reader = Reader("standard input" if path == "-" else path, zone)
            text = read_output(path)
            if _JSON_OR_YAML.search(text) and "JobId=" not in text[:2000]:
                records += reader.read_rows(json_records.rows(json_or_yaml(text, path), path))
            else:
                records += reader.read(text)
            if reader.met_local_times and zone is None:
                click.echo("jobtrace: the file's times name no zone: using this machine's (see --timezone)", err=True)
    records.sort(key=lambda record: (record.submit, len(record.group), record.label))
    folder = JournalFolder()
    runs = _traced_runs(folder, records)
    spans = list(_spans(records, runs))
    for trace_id in {run.trace_id for run in runs.values()}:
        _declare_dead(folder, trace_id, records)
    save(spans)
    jobs_added = [span for span in spans if span.role == names.JOB]
    for trace_id, group in {(span.trace_id, span.text(names.JOB_GROUP)) for span in jobs_added}:
        add_alias(trace_id, timeline.run_alias(group))


def _zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise JobtraceError(f"--timezone: no zone named {name!r}; give one such as UTC or America/Denver") from None


def _output(*argv: str) -> tuple[str, str]:
    """What a command printed, and what it complained of."""
    environ = {name: value for name, value in os.environ.items() if not name.startswith(("SACCT_", "SCONTROL_"))}
    environ["SLURM_TIME_FORMAT"] = "%s"
    try:
        done = subprocess.run(argv, env=environ, capture_output=True, text=True, errors="replace", timeout=_PATIENCE_S)
    except OSError as error:
        return "", f"{argv[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return "", f"{argv[0]} didn't answer in {_PATIENCE_S} s"
    complaint = (done.stderr.strip().splitlines() or [f"{argv[0]} has no such job"])[-1]
    return done.stdout if done.returncode == 0 else "", complaint


def _look_up(job_ids: list[str]) -> list[Record]:
    """sacct has every attempt and step. scontrol has a job only for minutes after its end, but knows why it waits."""
    found: dict[tuple[str, int], Record] = {}
    sacct = ("sacct", "--parsable2", "--duplicates", f"--jobs={','.join(job_ids)}")
    text, complaint = _output(*sacct, f"--format={SACCT_FIELDS}")
    if "SubmitLine" in complaint:
        # Before Slurm 21.08.
        text, complaint = _output(*sacct, f"--format={SACCT_FIELDS.removesuffix(',SubmitLine')}")
    if len(text.splitlines()) > 1:
        found = {(each.raw_id, each.submit): each for each in _latest_use(Reader("sacct's output").read(text))}
    for job_id in job_ids:
        text, refusal = _output("scontrol", "show", "job", job_id)
        for record in Reader("scontrol's output").read(text) if "JobId=" in text else ():
            if accounted := found.get((record.raw_id, record.submit)):
                record.steps, record.depends_on = accounted.steps, accounted.depends_on or record.depends_on
                record.reason = record.reason or accounted.reason
            found[record.raw_id, record.submit] = record
        if not any(job_id in (each.label, each.group, each.raw_id) for each in found.values()):
            raise JobtraceError(f"Slurm gave no record of job {job_id} ({complaint}; {refusal})")
    for record in found.values():
        record.last_stamp = record.end or max(record.last_stamp, time.time_ns())
    return list(found.values())


def _latest_use(records: list[Record]) -> list[Record]:
    """Ids are reused, and sacct --duplicates lists the earlier owners too. A requeue is submitted as it ends."""
    attempts: dict[str, list[Record]] = {}
    for record in records:
        earlier = attempts.setdefault(record.label, [])
        if earlier and record.submit - (earlier[-1].end or record.submit) > 86400 * timeline.SECOND:
            earlier.clear()
        record.restarts = len(earlier)
        earlier.append(record)
    return [record for each in attempts.values() for record in each]


def _traced_runs(folder: JournalFolder, records: list[Record]) -> dict[str, Trace]:
    """The newest run that already has each job or array. Ids are reused, so its times must fit as well."""
    by_alias: dict[str, list[Record]] = {}
    for record in records:
        by_alias.setdefault(f"alias-{ids.trace_id_of_run(timeline.run_alias(record.group))}.mark", []).append(record)
    found: dict[str, Trace] = {}
    for trace_id in folder.trace_ids():
        with suppress(JobtraceError, OSError):
            aliases = by_alias.keys() & set(os.listdir(folder.path / trace_id))
            run = folder.read(trace_id) if aliases else None
            for record in (record for alias in sorted(aliases) for record in by_alias[alias]):
                if run is not None and _has_job(run, record):
                    found.setdefault(record.group, run)
    return found


def _has_job(run: Trace, record: Record) -> bool:
    job = run.by_id.get(record.span_id(run.trace_id))
    return job is not None and record.submit - _SAME_JOB_NS <= job.start <= (record.end or job.start) + _SAME_JOB_NS


def _spans(records: list[Record], runs: dict[str, Trace]) -> Iterator[Span]:
    attempts = {record.label: record.restarts for record in records}
    # A job that left no trace of its own, such as one cancelled while pending, joins the others named with it.
    home = next(iter(runs.values()), None)
    for record in records:
        run = runs.get(record.group, home)
        trace_id = job_spans.trace_id_of(records[0]) if run is None else run.trace_id
        job = None if run is None else run.by_id.get(record.span_id(trace_id))
        if job is not None:
            if record.has_ended and record.start:
                yield job_spans.outcome(record, job, record.end)
            else:
                click.echo(f"jobtrace: job {record.label} is still running; import it when it has ended", err=True)
            continue
        parent_id = ids.implied_root_id(trace_id) if run is None else run.root.span_id
        for span in job_spans.whole_job(record, trace_id, parent_id, attempts[record.label] > record.restarts):
            if run is None and span.role == names.JOB:
                span.attributes[names.RUN_ID] = timeline.run_alias(records[0].group)
            yield span


def _declare_dead(folder: JournalFolder, trace_id: str, records: list[Record]) -> None:
    """No reader can see that a process on another host has been killed. Slurm's word that its job ended will do."""
    ends = {(record.label, record.restarts + 1): record.end for record in records if record.has_ended}
    for path in folder.journals(trace_id):
        reader = JournalReader(path)
        with suppress(JobtraceError):
            for _ in reader.read():
                pass
            end = ends.get((str(reader.resource.get(names.SLURM_JOB_ID)), reader.resource.get(names.JOB_ATTEMPT, 0)))
            if end:
                reader.declare_dead(end)
