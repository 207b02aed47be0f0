"""Runs a command as a traced child of this process, for `jobtrace run` and `jobtrace demo`."""

import errno
import importlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from jobtrace.cli.recording import recording
from jobtrace.cli.signals import Forwarder, exit_like
from jobtrace.core import names, registry
from jobtrace.record import runs
from jobtrace.record.process import lifecycle
from jobtrace.record.redaction import programs
from jobtrace.record.redaction.text import clean_text
from jobtrace.record.runtime import guarded, now
from jobtrace.record.settings import Settings, number
from jobtrace.record.spans import Current, OpenSpan
from jobtrace.record.stdlib import children, spawns
from jobtrace.render.phrases import printable

_LOOK_EVERY_S = 0.1

# Gets the run's top span, and gives a block that lasts as long as the command.
Observer = Callable[[OpenSpan], AbstractContextManager[object]]


@dataclass
class Outcome:
    # Negative for death by a signal.
    code: int
    started: bool
    # Empty if nothing could be recorded.
    trace_id: str = ""
    # The top of what this command added to the trace.
    span_id: str = ""


def run_traced(
    argv: Sequence[str],
    name: str | None,
    environ: dict[str, str],
    forwarder: Forwarder,
    observer: Observer | None = None,
) -> Outcome:
    # With SIGCHLD ignored, the kernel would throw the exit code away.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with recording(flush_timeout=number(os.environ, "JOBTRACE_FLUSH_TIMEOUT", 2)) as settings:
        cgroup = runs.host().cgroup
        throttling = cgroup.throttling()
        top = OpenSpan(clean_text(name) if name else programs.describe(argv)[0], {names.ROLE: names.RUN})
        _begin(top, settings)
        # A fault in the observer must cost neither the command nor its exit code.
        observing = ExitStack()
        if observer is not None and top.recording:
            guarded(observing.enter_context)(observer(top))
        with Current(top):
            outcome = _spawn_and_wait(argv, environ, forwarder)
        ended = now()
        forwarder.stop()
        for key, value in cgroup.throttling_since(throttling).items():
            top.set(key, value)
        lifecycle.set_exit_code(top, outcome.code)
        guarded(observing.close)()
        if top.recording and top.journal.path:
            outcome.trace_id, outcome.span_id = top.journal.trace_id, top.id
        top.end(ended)
    return outcome


@guarded
def _begin(top: OpenSpan, settings: Settings) -> None:
    """The clock starts after the journal is open and the shipper launched, so that neither counts in the run."""
    allocations = [manifest.module(manifest.allocation) for manifest in registry.manifests() if manifest.allocation]
    recorders = [_take_place(module, settings) for module in allocations]
    runs.begin_in_context(top, settings.context, settings.run_id)
    for record_job in filter(None, recorders):
        guarded(record_job)(top)


@guarded
def _take_place(module: str, settings: Settings) -> Callable[[OpenSpan], object] | None:
    """Guarded by itself, so that one integration's fault doesn't cost the whole run."""
    record_job: Callable[[OpenSpan], object] | None = importlib.import_module(module).take_place(settings)
    return record_job


def _spawn_and_wait(argv: Sequence[str], environ: dict[str, str], forwarder: Forwarder) -> Outcome:
    span, environ = spawns.prepare(argv, environ, "jobtrace run") or (spawns.Spawn("", ""), environ)
    try:
        try:
            child = subprocess.Popen(argv, env=environ, close_fds=False)
        except OSError as error:
            child = subprocess.Popen(_as_shell_script(argv, error), env=environ, close_fds=False)
    except OSError as error:
        span.refused(error)
        return Outcome(_refusal(argv[0], error), started=False)
    span.started(child.pid)
    forwarder.forward_to(child.pid)
    with _looking_at_descendants():
        _, status = children.waitpid(os.waitpid, child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return Outcome(child.returncode, started=True)


@contextmanager
def _looking_at_descendants() -> Iterator[None]:
    """This process has no sampler to do it. Its main thread stays in the wait, to see the command end at once."""
    has_ended = threading.Event()

    def look() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        while spawns.opaque and not has_ended.wait(_LOOK_EVERY_S):
            spawns.look_at_descendants()

    thread = threading.Thread(target=look, daemon=True)
    with suppress(RuntimeError):
        if spawns.opaque:
            thread.start()
    try:
        yield
    finally:
        has_ended.set()
        if thread.is_alive():
            thread.join(1)


def run_untraced(argv: Sequence[str]) -> NoReturn:
    """Become the command."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        try:
            os.execvpe(argv[0], list(argv), callers_environment())
        except OSError as error:
            os.execve("/bin/sh", _as_shell_script(argv, error), callers_environment())
    except OSError as error:
        exit_like(_refusal(argv[0], error))


def _as_shell_script(argv: Sequence[str], error: OSError) -> list[str]:
    """A shell runs an executable text file that has no #! line itself. Any other error stands."""
    if error.errno != errno.ENOEXEC:
        raise error
    return ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]


def _refusal(program: str, error: OSError) -> int:
    """Say why a command didn't start, and give the code that a shell would."""
    missing = isinstance(error, FileNotFoundError)
    click.echo(printable(f"jobtrace: {program}: {'command not found' if missing else error.strerror}"), err=True)
    return 127 if missing else 126


def callers_environment() -> dict[str, str]:
    """This process's environment, less the LC_CTYPE that Python sets for itself in the C locale."""
    environ = dict(os.environ)
    if environ.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        with suppress(OSError):
            given = spawns.parse_entries(Path("/proc/self/environ").read_bytes().split(b"\0"))
            del environ["LC_CTYPE"]
            if "LC_CTYPE" in given:
                environ["LC_CTYPE"] = given["LC_CTYPE"]
    return environ
