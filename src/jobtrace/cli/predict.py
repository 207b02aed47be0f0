"""`jobtrace predict`: a run's wall time with something changed."""

import json
import math
import sys

import click

from jobtrace.cli.progress import progress
from jobtrace.cli.reading import from_option, load_run_or_job
from jobtrace.render import phrases

_MOST = 1_000_000


def _by_name(values: tuple[str, ...], option: str, least: float, is_whole: bool = False) -> dict[str, float]:
    found = {}
    for value in values:
        name, _, text = value.rpartition("=")
        try:
            number = int(text) if is_whole else float(text)
        except ValueError:
            number = math.nan
        if not least <= number <= _MOST:
            kind = "a whole number" if is_whole else "a number"
            raise click.BadParameter(f"{text!r} isn't {kind} from {least:g} to {_MOST:,}", param_hint=option)
        found[name] = number
    return found


@click.command()
@click.argument("run", default="last")
@click.option("--cpus", metavar="N", help="With this CPU limit, such as 2 or 0.5.")
@click.option("--workers", metavar="[POOL=]N", multiple=True, help="With this many workers or slots.")
@click.option("--latency", metavar="[SERVER=]MS", multiple=True, help="With this round trip to a database or server.")
@click.option("--without", metavar="CAUSE", multiple=True, help="Without this cause, as `explain` names it.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@from_option
def command(
    run: str,
    cpus: str | None,
    workers: tuple[str, ...],
    latency: tuple[str, ...],
    without: tuple[str, ...],
    as_json: bool,
    source: str | None,
) -> None:
    """Say how long a run would take with another CPU limit, number of workers or latency, or without a cause."""
    from jobtrace.analysis.explain import explain_run
    from jobtrace.analysis.ledger.analysed_run import AnalysedRun
    from jobtrace.analysis.replay.changes import Change
    from jobtrace.analysis.replay.prediction import Replay
    from jobtrace.analysis.rule import every_rule

    causes = sorted(name for name, rule in every_rule().items() if rule.find)
    for cause in set(without) - set(causes):
        raise click.BadParameter(f"{cause!r} isn't one of {', '.join(causes)}", param_hint="--without")
    change = Change(
        None if cpus is None else _by_name((cpus.replace("=", " "),), "--cpus", 0.001)[""],
        {name: int(number) for name, number in _by_name(workers, "--workers", 1, is_whole=True).items()},
        _by_name(latency, "--latency", 0),
        without,
    )
    with progress("Replaying the run"):
        analysed = AnalysedRun(load_run_or_job(run, source))
        explain_run(analysed)
        prediction = Replay(analysed).predict(change)
    if as_json:
        click.echo(json.dumps(prediction.as_json(), indent=2))
        return

    from jobtrace.render.screen import Screen

    screen = Screen(sys.stdout)
    wall, predicted, low, high = map(
        phrases.duration, (prediction.wall_s, prediction.predicted_s, prediction.low_s, prediction.high_s)
    )
    screen.paragraph((analysed.trace.name[:200], "bold"), f" took {wall}.")
    lead = "With that change" if cpus or workers or latency or without else "Replayed with no change,"
    screen.paragraph(f"{lead} it would take about ", (predicted, "bold"), f" ({low} to {high}).")
    screen.notes(prediction.notes)
