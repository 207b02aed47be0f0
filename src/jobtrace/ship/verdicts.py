"""Sends a run's verdict once. Its content is fixed on disk first, so that a second attempt sends the same."""

import contextlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from jobtrace.core import names, table
from jobtrace.core.model import JobtraceError, Span, Trace
from jobtrace.store.folder import JournalFolder

_FIXED, _SENT = "verdict.mark", "verdict-sent.mark"
# Beyond this, explaining a run takes the shipper longer than anyone expects it to stay.
_MOST_BYTES = 20 << 20


def was_sent(folder: JournalFolder, trace_id: str) -> bool:
    return (folder.path / trace_id / _SENT).exists()


def as_sent(folder: JournalFolder, trace_id: str) -> list[Span]:
    """The verdict that has been sent, if any, for sending it again."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        if was_sent(folder, trace_id):
            return [_read(folder.path / trace_id / _FIXED)]
    return []


def _read(path: Path) -> Span:
    return Span(**{**json.loads(path.read_bytes()), "links": (), "events": ()})


def send(folder: JournalFolder, trace: Trace, deliver: Callable[[list[Span]], bool]) -> bool:
    from jobtrace.analysis.verdict import verdict_of

    run = folder.path / trace.trace_id
    if not deliver([_fixed(run / _FIXED, verdict_of(trace))]):
        return False
    with contextlib.suppress(OSError):
        (run / _SENT).touch(0o600)
    return True


def _fixed(path: Path, verdict: Span) -> Span:
    """The first that anyone wrote. A link is made in one step, on NFS too."""
    draft = path.with_name(f"verdict-{os.urandom(4).hex()}.mark")
    try:
        with open(draft, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            json.dump(asdict(verdict), file)
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
        return _read(path)
    except (OSError, ValueError, TypeError):
        return verdict
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def send_if_all_here(run: Path, deliver: Callable[[list[Span]], bool]) -> None:
    """For the shipper, which knows nothing of other hosts. A run that may go on elsewhere is left to `annotate`."""
    folder = JournalFolder(run.parent)
    try:
        if was_sent(folder, run.name) or folder.size_of(run.name) > _MOST_BYTES:
            return
        trace = folder.read(run.name)
    except (JobtraceError, OSError):
        return
    from jobtrace.analysis.verdict import is_whole

    if is_whole(trace) and not trace.root_is_implied and not any(map(_starts_work_elsewhere, trace.spans)):
        send(folder, trace, deliver)


def _starts_work_elsewhere(span: Span) -> bool:
    is_launcher = span.role == names.SPAWN and any(
        span.text(names.EXECUTABLE_NAME) == row[0] for row in table.LAUNCHERS
    )
    return is_launcher or span.role == names.JOB or span.category == names.K8S_API or span.kind == names.PRODUCER
