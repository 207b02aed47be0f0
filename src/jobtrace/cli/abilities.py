"""Tries what jobtrace can see in this Python. Each ability rests on internals that any version may change."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from jobtrace.core import names
from jobtrace.core.model import JobtraceError, Trace
from jobtrace.store.folder import JournalFolder

_TIMEOUT_S = 120
_PROGRAM = """
import jobtrace
jobtrace.install()
import concurrent.futures, multiprocessing, subprocess, sys, threading, time, own_module

def work():
    with jobtrace.span("work"):
        pass

if __name__ == "__main__":
    lock = threading.Lock()
    lock.acquire()
    threading.Timer(0.6, lock.release).start()
    with lock:
        pass
    try:
        raise ConnectionError
    except OSError:
        time.sleep(0.4)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(work)
    subprocess.run([sys.executable, "-c", "import jobtrace"])
    worker = multiprocessing.get_context("forkserver").Process(target=work)
    worker.start()
    worker.join()
    raise SystemExit(3)
"""


def _count(trace: Trace, name: str) -> int:
    return sum(span.name == name for span in trace.spans)


def _has_a_sample(trace: Trace, key: str, value: str) -> bool:
    return names.SAMPLER_OFF in trace.root.attributes or any(span.text(key) == value for span in trace.spans)


_ABILITIES: dict[str, Callable[[Trace], bool]] = {
    "the time of each import": lambda trace: _count(trace, "import own_module") > 0,
    "threads": lambda trace: _count(trace, "thread Timer") == 1,
    "pools' tasks": lambda trace: _count(trace, "task work") == 1,
    "children of subprocess": lambda trace: _count(trace, "python -c") == 2,
    "a fork server's workers": lambda trace: _count(trace, "process work") == 2 and _count(trace, "python -c") <= 2,
    "which waits are for a lock": lambda trace: _has_a_sample(trace, names.STALL, names.STALL_LOCK),
    "which sleeps are a back-off": lambda trace: _has_a_sample(trace, names.AFTER_ERROR, "ConnectionError"),
    "the exit code of `raise SystemExit`": lambda trace: trace.root.attributes.get(names.EXIT_CODE) == 3,
}


def lost_abilities() -> list[str]:
    environ = {name: value for name, value in os.environ.items() if not name.startswith(("_JOBTRACE", "JOBTRACE"))}
    environ.pop("TRACEPARENT", None)
    with tempfile.TemporaryDirectory(prefix="jobtrace-doctor-") as folder:
        Path(folder, "job.py").write_text(_PROGRAM)
        Path(folder, "own_module.py").touch()
        environ.update(JOBTRACE="1", JOBTRACE_DIR=folder, JOBTRACE_SAMPLE="1", OTEL_TRACES_EXPORTER="none")
        journals = JournalFolder(Path(folder))
        try:
            command = [sys.executable, "job.py"]
            subprocess.run(command, cwd=folder, env=environ, input=b"", capture_output=True, timeout=_TIMEOUT_S)
            trace = max(map(journals.read, journals.trace_ids()), key=len)
        except (OSError, subprocess.TimeoutExpired, JobtraceError, ValueError):
            return list(_ABILITIES)
    return [ability for ability, holds in _ABILITIES.items() if not holds(trace)]
