"""`jobtrace ship`."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from jobtrace.cli.progress import progress
from jobtrace.cli.reading import in_another_folder, is_file, load
from jobtrace.cli.recording import recording
from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.record.finished_spans import write_spans
from jobtrace.record.runtime import runtime
from jobtrace.ship import verdicts
from jobtrace.ship.backlog import Backlog
from jobtrace.ship.outgoing import implied_root, outgoing
from jobtrace.store.adoption import Adoptions
from jobtrace.store.folder import JournalFolder

if TYPE_CHECKING:
    from jobtrace.ship.sender import Sender

_ATTEMPTS = 5
_PATIENCE_S = 20


@click.command("ship")
@click.argument("run", required=False)
@click.option("--close", is_flag=True, help="End a run whose processes share only a run id, and send its root.")
@click.option("--dead", is_flag=True, help="End a run whose host or container has gone, and send its open spans.")
@click.option("--again", is_flag=True, help="Also send what has been sent, as to another backend.")
@click.option("--from", "source", metavar="URL", help="With --close: find the run's extent in this Tempo or Jaeger.")
def command(run: str | None, close: bool, dead: bool, again: bool, source: str | None) -> None:
    """Send what has not been sent, of one run or of all."""
    # Imported here so that `jobtrace --help` doesn't load the SDK.
    from jobtrace.ship.sender import Sender

    if close and run is None:
        raise click.UsageError("--close needs a RUN")
    if (elsewhere := in_another_folder(run)) and close:
        raise click.UsageError("--close needs a RUN in the journal folder, which JOBTRACE_DIR names")
    if dead and (run is None or source or is_file(run)):
        raise click.UsageError("--dead needs a RUN in the journal folder")
    if source and not close:
        raise click.UsageError("--from needs --close")
    # The SDK logs a malformed header in full, credentials and all.
    logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
    sender = Sender()
    sender.prepare()
    problems = []
    try:
        with progress("Sending spans"):
            if run is not None and is_file(run):
                spans = [span for span in outgoing(load(run, None, JournalFolder.read)) if not span.flag(names.RUNNING)]
                persist(sender, partial(sender.send_spans, spans))
            elif run is not None and source:
                trace = load(run, source, JournalFolder.read)
                persist(sender, partial(sender.send_spans, [implied_root(trace)] if trace.root_is_implied else []))
            else:
                folder, run = elsewhere or (JournalFolder(), run)
                for trace_id in reversed(folder.trace_ids()) if run is None else [folder.resolve(run)]:
                    if dead:
                        folder.declare_dead(trace_id)
                    if close:
                        _close(folder, trace_id)
                    problems += send_run(sender, folder, trace_id, again)
    finally:
        sender.close()
    click.echo(f"Sent {sender.sent} span{'' if sender.sent == 1 else 's'}.")
    if sender.loss is not None:
        raise JobtraceError(f"{sender.loss.reason}, so {sender.lost} did not arrive; {sender.loss.advice}".rstrip("; "))
    if problems:
        raise JobtraceError(problems[0])


def send_run(sender: "Sender", folder: JournalFolder, trace_id: str, again: bool = False) -> list[str]:
    """Send what is left of a run's journals. Returns what was wrong with any of them."""
    adoptions = Adoptions(folder.path / trace_id)
    backlogs = [Backlog(path, adoptions, retry_refused=True, again=again) for path in folder.journals(trace_id)]
    persist(sender, partial(sender.send_backlogs, backlogs))
    if again:
        spans_of_the_run = sender.sent
        persist(sender, partial(sender.send_spans, verdicts.as_sent(folder, trace_id)))
        # The count that is printed stays that of the run's own spans.
        sender.sent = spans_of_the_run
    return [backlog.problem for backlog in backlogs if backlog.problem]


def persist(sender: "Sender", send: Callable[[], bool]) -> None:
    sent, since = sender.sent, time.monotonic()
    while not send():
        if sender.sent > sent:
            sent, since = sender.sent, time.monotonic()
        assert sender.failure is not None
        if sender.failures >= _ATTEMPTS or time.monotonic() - since + sender.delay_s > _PATIENCE_S:
            raise JobtraceError(f"{sender.failure.reason}; {sender.failure.advice}".rstrip("; "))
        time.sleep(sender.delay_s)


def _close(folder: JournalFolder, trace_id: str) -> None:
    """Put the root in the journal, so that it has one content however often it is sent."""
    trace = folder.read(trace_id)
    if not trace.root_is_implied:
        return
    with recording() as settings:
        # This command does the sending itself.
        settings.outbox, settings.owns_shipper = "", False
        write_spans([implied_root(trace)])
        if runtime.write_failed:
            raise JobtraceError("the run's root could not be saved")
    # Tells a later jobtrace.run() with this run id that the root has been written.
    (folder.path / trace_id / "root.mark").touch(0o600)
