"""The commands. Each module in the table defines a click command named `command`, loaded when used."""

import importlib
from collections.abc import Mapping
from typing import Any

import click

from jobtrace import __version__
from jobtrace.core import registry
from jobtrace.core.model import JobtraceError

_OWN = (
    "demo",
    "run",
    "ls",
    "show",
    "explain",
    "diff",
    "history",
    "predict",
    "size",
    "report",
    "export",
    "ship",
    "annotate",
    "doctor",
)


class LazyGroup(click.Group):
    """Its own commands, then those in one column of the integrations' manifests."""

    def __init__(self, own: Mapping[str, str], column: str, **options: Any) -> None:
        super().__init__(**options)
        self._own, self._column = own, column

    def _modules(self) -> dict[str, str]:
        added = {
            name: manifest.module(module)
            for manifest in registry.manifests()
            for name, module in getattr(manifest, self._column).items()
        }
        return {**self._own, **{name: added[name] for name in sorted(added.keys() - self._own.keys())}}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._own.get(cmd_name) or self._modules().get(cmd_name)
        if module is None:
            return None
        try:
            command: click.Command = importlib.import_module(module).command
        except (Exception, SystemExit) as error:
            if cmd_name in self._own:
                raise
            return _unavailable(cmd_name, error)
        return command


def _unavailable(name: str, error: BaseException) -> click.Command:
    """Stands in for an integration's command that can't be loaded, so that the others are still listed."""
    problem = f"the command {name} can't be loaded ({type(error).__name__}: {error})"

    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("ignored", nargs=-1)
    def command(ignored: tuple[str, ...]) -> None:
        """Can't be loaded; run it to see why."""
        raise error if isinstance(error, ModuleNotFoundError) else JobtraceError(problem)

    return command


cli = LazyGroup(
    {**{name: f"jobtrace.cli.{name}" for name in _OWN}, "import": "jobtrace.cli.importing"},
    "commands",
    help="Find out why a batch job is slow. Start with `jobtrace demo`, then `jobtrace run -- python job.py`.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
click.version_option(__version__, prog_name="jobtrace")(cli)
