"""The job's side of shipping: starts the shipper, tells it what to send, and waits for it.

The two talk through an outbox folder, `<JOBTRACE_DIR>/outbox/<key>/`, so the job opens no socket:

    lock             locked by the running shipper, which writes its pid there and removes the folder when it leaves
    <trace>.<file>   a journal to send; the shipper removes it when the journal is closed or dead, and all sent
    flush-<token>    a request; the shipper removes it after a whole pass that began later, or renames it to
    failed-<token>   if that pass could not send everything, with the reason as its text
"""

import sys

from jobtrace.core import table
from jobtrace.core.ids import digest
from jobtrace.record import system
from jobtrace.record.compat.real import is_link, os, time
from jobtrace.record.journal import detaching
from jobtrace.record.runtime import warn
from jobtrace.record.settings import flag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from jobtrace.record.settings import Settings

_PROGRAM = "from jobtrace.ship.daemon import main; main()"
PROCESS_NAME = "jobtrace-ship"


def exporter_names(environ: "Mapping[str, str]") -> list[str]:
    """Which of "otlp" and "zipkin" to send with. Any other exporter is left to the program's own SDK."""
    if flag(environ, "OTEL_SDK_DISABLED"):
        return []
    given = environ.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    if not given:
        endpoint = environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        return ["otlp"] if endpoint else []
    # Python's SDK also knows the exporters by longer names, such as zipkin_json.
    wanted = {name.strip().partition("_")[0] for name in given.split(",")}
    if not wanted & {"otlp", "zipkin", "none", "console"}:
        warn("nothing is sent: OTEL_TRACES_EXPORTER must be otlp, zipkin or none")
    return [name for name in ("otlp", "zipkin") if name in wanted]


def is_configured(environ: "Mapping[str, str]") -> bool:
    return bool(exporter_names(environ))


def connect(settings: "Settings", pid_space: str) -> None:
    """Choose the outbox: this process's own, or that of an ancestor which gave it an environment with no endpoint."""
    environ = settings.environ
    # A scheduler ends a step's processes with the step, so each needs its own shipper.
    place = digest(pid_space, os.geteuid(), *map(environ.get, table.STEP_VARIABLES))
    inherited = environ.get("_JOBTRACE_SHIPPER", "")
    if is_configured(environ):
        exporter = sorted(item for item in environ.items() if item[0].startswith(("OTEL_EXPORTER_", "OTEL_TRACES_EX")))
        key = place + digest(settings.folder, exporter)
    elif inherited.isalnum() and inherited.startswith(place) and not _switched_off(environ):
        key = inherited
    else:
        return
    if key != inherited and not detaching.has_an_interpreter():
        warn("this program has no Python to start a shipper with; send the spans later with `jobtrace ship`")
        return
    settings.outbox = os.path.join(settings.folder, "outbox", key)
    settings.owns_shipper = key != inherited or environ.get("_JOBTRACE_SHIPPER_OWNER") == str(os.getpid())
    settings.for_children["_JOBTRACE_SHIPPER"] = key


def _switched_off(environ: "Mapping[str, str]") -> bool:
    return bool(environ.get("OTEL_TRACES_EXPORTER") or flag(environ, "OTEL_SDK_DISABLED"))


def announce(settings: "Settings", journal_path: str) -> None:
    """Put a new journal in the outbox. This comes before the look at the lock, so a leaving shipper can't miss it."""
    run_folder, file = os.path.split(journal_path)
    try:
        _post(settings.outbox, f"{os.path.basename(run_folder)}.{file}")
        _ensure_running(settings)
    except OSError as error:
        warn(f"can't start the shipper ({error.strerror}); send the spans later with `jobtrace ship`")


def resume(settings: "Settings") -> None:
    """Start a shipper for whatever an earlier one left, having been killed or having given up."""
    try:
        if settings.outbox and _has_journals(settings.outbox):
            _ensure_running(settings)
    except OSError:
        pass


def _has_journals(outbox: str) -> bool:
    return any(name.endswith(".jsonl") for name in os.listdir(outbox))


def flush(settings: "Settings", timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    token = os.urandom(8).hex()
    request, refusal = f"{settings.outbox}/flush-{token}", f"{settings.outbox}/failed-{token}"
    try:
        if timeout <= 0 or not _has_journals(settings.outbox):
            return timeout > 0
        _post(settings.outbox, f"flush-{token}")
        next_check = 0.0
        while os.path.exists(request) and (moment := time.monotonic()) < deadline - 0.01:
            # The shipper may die while we wait.
            if moment >= next_check:
                next_check = moment + 0.25
                _wake(_ensure_running(settings))
            time.sleep(0.003)
    except OSError as error:
        # A shipper that has sent everything takes the outbox with it.
        return isinstance(error, FileNotFoundError)
    for unanswered in (request, refusal):
        reason = system.read(unanswered)[:400] or f"sending took more than {settings.flush_timeout:g} s"
        try:
            os.unlink(unanswered)
        except OSError:
            continue
        warn(f"some spans aren't sent yet: {reason}. They are kept in {settings.folder} for `jobtrace ship`")
        return False
    return True


def _post(outbox: str, name: str) -> None:
    """Make an empty file in the outbox, which a leaving shipper may remove at any moment until then."""
    for last_try in (False, False, True):
        if is_link(outbox) or is_link(os.path.dirname(outbox)):
            raise PermissionError(0, "its outbox is a link")
        try:
            owner = os.lstat(outbox).st_uid
            fd = os.open(f"{outbox}/{name}", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except FileNotFoundError:
            if last_try:
                raise
            os.makedirs(os.path.dirname(outbox), 0o700, exist_ok=True)
            os.makedirs(outbox, 0o700, exist_ok=True)
            continue
        # Compared with the new file rather than our uid, because network filesystems map users.
        is_ours = os.fstat(fd).st_uid == owner
        os.close(fd)
        if not is_ours:
            os.unlink(f"{outbox}/{name}")
            raise PermissionError(0, "its outbox belongs to another user")
        return


def _wake(pid: int) -> None:
    # Should the pid have passed to another process, that one ignores SIGURG.
    if pid > 0:
        try:
            os.kill(pid, sys.modules["_signal"].SIGURG)
        except OSError:
            pass


_last_launch = float("-inf")


def _ensure_running(settings: "Settings") -> int:
    """Return the shipper's pid if it is running already and has told it, else 0."""
    global _last_launch
    fd = os.open(f"{settings.outbox}/lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        os.lockf(fd, os.F_TEST, 0)
    except (BlockingIOError, PermissionError):
        pid = os.read(fd, 10).strip()
        return int(pid) if pid.isdigit() else 0
    except OSError:
        # This filesystem has no locks. A second shipper can only repeat a span, never change it.
        pass
    finally:
        os.close(fd)
    if is_configured(settings.environ) and time.monotonic() - _last_launch > 1:
        _last_launch = time.monotonic()
        detaching.launch(_PROGRAM, settings.outbox, settings.environ)
    return 0
