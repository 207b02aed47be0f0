"""`jobtrace size`: the CPU and memory to request."""

import json
import sys
from itertools import islice
from typing import TYPE_CHECKING

import click

from jobtrace.cli.progress import progress
from jobtrace.cli.reading import from_option, load, load_each, still_kept
from jobtrace.core import registry
from jobtrace.core.model import JobtraceError, Trace
from jobtrace.render import phrases

if TYPE_CHECKING:
    from jobtrace.analysis.sizing import Size

_RUNS_REPLAYED = 5


def _of_run(trace: Trace) -> "Size":
    from jobtrace.analysis.explain import explain_run
    from jobtrace.analysis.ledger.analysed_run import AnalysedRun
    from jobtrace.analysis.sizing import size_of

    run = AnalysedRun(trace)
    explain_run(run)
    return size_of(run)


def _of_job(job: str, source: str | None) -> "Size | None":
    """Memory comes from every successful run that is remembered, and CPUs from the latest that can be replayed."""
    from jobtrace.analysis.sizing import Size, at_least, largest
    from jobtrace.cli.summarising import summaries
    from jobtrace.core.summaries import named

    runs = sorted(named(job, summaries(source)), key=lambda run: -run.start)
    failed = [run for run in runs if not run.counts_as_successful]
    runs = [run for run in runs if run.counts_as_successful] or runs
    if not runs:
        return None
    kept = still_kept(runs, source)
    sizes = list(map(_of_run, islice(load_each((run.trace_id for run in kept), source), _RUNS_REPLAYED)))
    if not sizes:
        note = "The job's journals have gone, so the CPU figure is its highest average use, and not a replay's."
        sizes = [Size(job, max(at_least(run.cpu_s / (run.wall_s or 1)) for run in runs), 0.0, notes=[note])]
    size = largest(sizes)
    size.name, size.runs = runs[0].job, len(runs)
    size.peak_memory_mib = max(size.peak_memory_mib, *(run.peak_memory_mib for run in runs))
    worst = max(failed, key=lambda run: run.peak_memory_mib, default=None)
    if worst is not None and worst.peak_memory_mib > (size.memory_mib or 0):
        size.notes.append(
            f"Only successful runs count here. Run {worst.trace_id[:12]} ({worst.status}) reached"
            f" {worst.peak_memory_mib:,.0f} MiB, so ask for more if it ran out of memory."
        )
    return size


def _find(run: str, source: str | None) -> "Size":
    try:
        return _of_run(load(run, source))
    except JobtraceError:
        if (size := _of_job(run, source)) is None:
            raise
        return size


@click.command()
@click.argument("run", default="last", metavar="[RUN|JOB]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@from_option
def command(run: str, as_json: bool, source: str | None) -> None:
    """Say what CPU and memory to request, for one run or across a job's history."""
    with progress("Replaying the run"):
        size = _find(run, source)
    if size.memory_mib is None:
        size.notes.append(
            "No process's memory was measured: the sampler was off, each lasted under 0.1 s, "
            "or the run was only a part of a server's life."
        )
    if as_json:
        click.echo(json.dumps(size.as_json(), indent=2))
    else:
        _print(size)


def _print(size: "Size") -> None:
    from jobtrace.render.screen import Screen

    screen = Screen(sys.stdout)
    over = f" over {size.runs:,} runs" if size.runs > 1 else ""
    request, peak = f"{size.cpu:g} CPU", ". Its memory is unknown."
    if size.memory_mib is not None:
        request += f" and {size.memory_mib:,} MiB"
        peak = f". Its peak{over} was {size.peak_memory_mib:,.0f} MiB."
    screen.paragraph((size.name[:200], "bold"), " should request ", (request, "bold"), peak)
    spare = [f"{size.wasted_cpu:g} CPU"] if size.wasted_cpu else []
    spare += [f"{size.wasted_memory_mib:,.0f} MiB"] if size.wasted_memory_mib else []
    if spare:
        screen.paragraph(f"Of its limits today, {' and '.join(spare)} go to waste.")
    if size.wall_by_cpu:
        screen.heading("Predicted wall time")
    for cpus, wall_s in size.wall_by_cpu.items():
        screen.line((f"  {cpus:>4g} CPU  {phrases.duration(wall_s):>8}", "bold" if cpus == size.cpu else ""))
    if size.steps:
        screen.heading("By step")
    for step in size.steps:
        memory = "?" if step.memory_mib is None else f"{step.memory_mib:,}"
        screen.line(f"  {step.cpu:>4g} CPU  {memory:>7} MiB  {step.name[:200]}")
    for manifest in registry.manifests():
        for title, (for_cpu, for_memory) in manifest.requests.items():
            template = for_cpu if size.memory_mib is None else for_cpu + for_memory
            screen.heading(title)
            whole = -int(-size.cpu // 1)
            for line in template.format(cpu=f"{size.cpu:g}", whole_cpus=whole, mib=size.memory_mib).splitlines():
                screen.line(line)
    if size.notes:
        screen.line()
    screen.notes(size.notes)
