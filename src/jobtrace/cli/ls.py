"""`jobtrace ls`: the runs, newest first."""

import json
import sys

import click

from jobtrace.store.folder import JournalFolder


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="List at most this many.")
def command(as_json: bool, limit: int | None) -> None:
    """List runs, newest first."""
    folder = JournalFolder()
    runs = [folder.read(trace_id) for trace_id in folder.trace_ids()[:limit]]
    rows = [{"trace_id": r.trace_id, "name": r.name, "wall_s": r.wall_s, "status": r.status} for r in runs]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return

    from jobtrace.render.screen import Screen

    screen = Screen(sys.stdout)
    for run in runs:
        screen.line(f"{run.trace_id}  {run.wall_s:8.2f} s  {run.status:7}  {run.name}")
