"""subprocess, and everything else that starts programs through _posixsubprocess, such as asyncio."""

from jobtrace.record import patching
from jobtrace.record.probes.imports import when_imported
from jobtrace.record.process import lifecycle
from jobtrace.record.runtime import runtime
from jobtrace.record.stdlib import children, spawns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

# The place of the environment among fork_exec's arguments, the same in every supported Python.
_ENVIRONMENT = 5


def attach(module: "ModuleType") -> None:
    patching.wrap(module, "fork_exec", _fork_exec)
    when_imported("subprocess", _attach_popen)
    when_imported("asyncio.unix_events", _attach_asyncio)


def _attach_popen(subprocess: "ModuleType") -> None:
    if not hasattr(subprocess, "Popen"):
        # A lazy loader is in the middle of running it, and won't say when it has finished.
        return
    # A subprocess module loaded before jobtrace holds the unpatched function under its own name.
    if type(getattr(subprocess, "_fork_exec", None)) is type(len):
        patching.wrap(subprocess, "_fork_exec", _fork_exec)
    patching.wrap(subprocess.Popen, "_handle_exitstatus", _handle_exitstatus)
    patching.wrap(subprocess.Popen, "_close_pipe_fds", _after_start)
    patching.wrap(subprocess.Popen, "poll", _poll)


def _attach_asyncio(unix_events: "ModuleType") -> None:
    patching.wrap(unix_events._UnixSubprocessTransport, "_start", _start_in_asyncio)


def _fork_exec(original: "Callable[..., int]", /, *args: "Any") -> int:
    prepared = None
    if runtime.settings is not None and len(args) > _ENVIRONMENT and children.is_command(args[0]):
        entries = args[_ENVIRONMENT]
        if entries is None or (isinstance(entries, list) and all(isinstance(entry, bytes) for entry in entries)):
            prepared = spawns.prepare(args[0], None if entries is None else spawns.parse_entries(entries), "subprocess")
    if prepared is None:
        return original(*args)
    span, environ = prepared
    arguments = list(args)
    preexec = next((index for index, argument in enumerate(args) if callable(argument)), None)
    if preexec is not None and args[_ENVIRONMENT] is None:
        arguments[preexec] = spawns.after_changing_environment(environ, args[preexec])
    else:
        arguments[_ENVIRONMENT] = spawns.as_entries(environ)
    life = lifecycle.life
    # With a preexec_fn, Python runs the fork handlers in the child.
    life.child_will_exec = True
    try:
        pid = original(*arguments)
    except BaseException as error:
        span.refused(error)
        raise
    finally:
        life.child_will_exec = False
    span.started(pid)
    return pid


def _after_start(original: "Callable[..., None]", popen: "Any", /, *args: "Any", **kwargs: "Any") -> None:
    if popen.stdout is not None or popen.stderr is not None:
        spawns.note_watched(popen.pid)
    # The first is the descriptor of the child's standard input, or -1.
    if args and args[0] != -1 and popen.stdin is None:
        spawns.note_input(popen.pid, args[0])
    original(popen, *args, **kwargs)


def _start_in_asyncio(original: "Callable[..., None]", transport: "Any", /, *args: "Any", **kwargs: "Any") -> None:
    original(transport, *args, **kwargs)
    spawns.note_watched(transport._proc.pid)


def _poll(original: "Callable[..., Any]", popen: "Any", /, *args: "Any", **kwargs: "Any") -> "Any":
    code = original(popen, *args, **kwargs)
    if code is None:
        spawns.note_running(popen.pid)
    return code


def _handle_exitstatus(original: "Callable[..., None]", popen: "Any", /, *args: "Any", **kwargs: "Any") -> None:
    """Popen.poll() keeps its own reference to os.waitpid, which is unpatched if it was taken before install()."""
    original(popen, *args, **kwargs)
    span = spawns.unreaped.get(popen.pid)
    if span is not None and isinstance(popen.returncode, int):
        span.finished(popen.returncode, late=True)
