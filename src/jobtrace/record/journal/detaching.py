"""Starts jobtrace's own helpers, the shipper and the clean-up, so that the job never meets them."""

import sys

from jobtrace.record.compat.real import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Not `-m`, which would import from the job's working folder first.
PRELUDE = "import sys; sys.path[:] = filter(None, sys.path); "
# A job may have found jobtrace only through its own path, as beside its script or in a pex.
_FINDING_JOBTRACE = (
    "import os, importlib.util; importlib.util.find_spec('jobtrace')"
    " or sys.path.extend(os.environ['_JOBTRACE_PATH'].split(os.pathsep)); "
)
# Helpers that are this process's children, which happens only to PID 1. The job's own waits must pass them over.
helper_pids: set[int] = set()


def _untraced(given: "Mapping[str, str]") -> dict[str, str]:
    path = [folder for folder in list(sys.path) if type(folder) is str and os.path.isabs(folder)]
    environ = {**given, "JOBTRACE": "0", "_JOBTRACE_PATH": os.pathsep.join(path)}
    # protobuf's generated code relies on its imports being run.
    environ.pop("PYTHON_LAZY_IMPORTS", None)
    if "PYTHONPATH" in environ:
        # These folders hold other tracers' start-up hooks, which would trace the shipper's own requests.
        hooks = ("/instrumentation/auto_instrumentation", "/ddtrace/bootstrap")
        folders = environ["PYTHONPATH"].split(os.pathsep)
        environ["PYTHONPATH"] = os.pathsep.join([folder for folder in folders if not folder.endswith(hooks)])
    return environ


def has_an_interpreter() -> bool:
    """In a frozen program, or one that embeds Python, sys.executable would run the job again."""
    name = os.path.basename(sys.executable or "").lower()
    return ("python" in name or "pypy" in name) and not getattr(sys, "frozen", False)


def launch(program: str, argument: str, given: "Mapping[str, str]") -> None:
    """Run Python source, which may use `sys`, in an environment like the one `given`."""
    if not has_an_interpreter():
        return
    command = [sys.executable, "-c", PRELUDE + _FINDING_JOBTRACE + program, argument]
    environ = _untraced(given)
    # It must hold none of the job's pipes open.
    actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    actions += [(os.POSIX_SPAWN_CLOSE, fd) for fd in _inheritable_descriptors()]
    if os.getpid() == 1:
        _reap_helpers()
        helper_pids.add(_spawn(command, environ, actions))
        return
    # A go-between that exits at once keeps it from being the job's child.
    if os.access("/bin/sh", os.X_OK):
        # Until the shipper has its own handler, a SIGTERM to the job's whole cgroup must not end it.
        command = ["/bin/sh", "-c", 'trap "" TERM; "$@" &', "sh", *command]
    else:
        detach = "import os, sys; os.fork() or os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-ISc", detach, *command]
    pid = _spawn(command, environ, actions)
    try:
        os.waitpid(pid, 0)
    except ChildProcessError:
        pass


def _spawn(command: list[str], environ: dict[str, str], actions: "list[Any]") -> int:
    """Out of the job's process group, so that a Ctrl-C or a kill of the group doesn't reach it."""
    # The thread that gets here may have blocked the signals by which the shipper is woken and stopped.
    options: dict[str, Any] = {"file_actions": actions, "setsigmask": ()}
    try:
        return os.posix_spawn(command[0], command, environ, setsid=True, **options)
    except NotImplementedError:
        # A Python that was built for an old C library, as conda's are.
        return os.posix_spawn(command[0], command, environ, setpgroup=0, **options)


def _reap_helpers() -> None:
    """A service or a watcher starts one after every pause, and each would stay a zombie."""
    for pid in list(helper_pids):
        try:
            if not os.waitpid(pid, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            pass
        helper_pids.discard(pid)


def _inheritable_descriptors() -> list[int]:
    try:
        numbers = [int(name) for name in os.listdir("/dev/fd")]
    except OSError:
        numbers = list(range(256))
    inheritable = []
    for fd in numbers:
        try:
            if fd > 2 and os.get_inheritable(fd):
                inheritable.append(fd)
        except OSError:
            pass
    return inheritable
