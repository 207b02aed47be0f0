"""How every command turns its RUN argument into a trace."""

import click

from jobtrace.model import Trace
from jobtrace.store.folder import JournalFolder

from_option = click.option(
    "--from", "source", metavar="URL", envvar="JOBTRACE_QUERY_URL", help="Read from this Tempo or Jaeger."
)


def load(run: str, source: str | None) -> Trace:
    folder = JournalFolder()
    return folder.read(folder.resolve(run))
