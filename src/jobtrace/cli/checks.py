"""The checks of `jobtrace doctor`."""

import difflib
import os
import platform
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from packaging.version import InvalidVersion, Version

from jobtrace import __version__
from jobtrace.cli.abilities import lost_abilities
from jobtrace.cli.probing import probe
from jobtrace.core import names, packages, registry
from jobtrace.core.manifest import Library, names_in
from jobtrace.core.model import JobtraceError
from jobtrace.record import system
from jobtrace.record.boot import attaching
from jobtrace.record.journal.outbox import is_configured
from jobtrace.record.runtime import runtime
from jobtrace.record.settings import flag
from jobtrace.render import phrases
from jobtrace.store.folder import JournalFolder

_LOW_DISK_BYTES = 50 << 20
_REINSTALL = (
    "Install jobtrace into the environment itself. With --target or PYTHONPATH, put `import jobtrace` first in the job."
)


@dataclass(frozen=True)
class Check:
    level: Literal["ok", "info", "warn", "FAULT"]
    subject: str
    found: str
    advice: str = ""


def every_check() -> Iterator[Check]:
    # A bad setting is reported as a fault below, not as the recorder's one line.
    runtime.warned = True
    python = f"{platform.python_implementation()} {platform.python_version()}"
    yield Check("info", "jobtrace", f"{__version__} on {python}, {sys.executable}")
    yield _switch()
    yield from _start_up()
    yield from _disabled()
    yield _interpreter()
    yield from _python_on_path()
    yield _folder()
    yield from _kernel()
    yield _endpoint()
    yield from _libraries()


def _switch() -> Check:
    on = flag(os.environ, "JOBTRACE")
    if on:
        extras = [name for name in ("JOBTRACE_SERVICE", "JOBTRACE_DEBUG") if flag(os.environ, name)]
        return Check("ok", "tracing", ", with ".join(["on for every Python process", *extras]))
    if on is False:
        advice = "Unset JOBTRACE, or set it to 1."
        return Check("warn", "tracing", "off: JOBTRACE=0 beats install() and `jobtrace run`", advice)
    if os.environ.get("JOBTRACE", "").strip():
        return Check("FAULT", "tracing", "off: JOBTRACE is neither 1 nor 0", "Set JOBTRACE=1.")
    return Check("info", "tracing", "off until you set JOBTRACE=1, use `jobtrace run` or call jobtrace.install()")


def _start_up() -> Iterator[Check]:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    files = [path for folder in folders for path in Path(folder).glob("*jobtrace.pth") if _is_start_up_file(path)]
    seen = probe(sys.executable, keep_settings=True)
    if seen.failure:
        advice = "Run `JOBTRACE=1 python -c pass` to see the error."
        yield Check("FAULT", "start-up", f"a traced Python failed: {seen.failure}", advice)
    elif seen.started:
        yield Check("ok", "start-up", f"JOBTRACE=1 works{f', through {files[0]}' if files else ''}")
    else:
        why = f"{files[0]} is there but has no effect" if files else "its .pth file is missing from site-packages"
        yield Check("FAULT", "start-up", f"JOBTRACE=1 does nothing: {why}", _REINSTALL)
    if seen.warning:
        yield Check("FAULT", "settings", seen.warning, "Correct or unset that variable, then run this again.")


def _disabled() -> Iterator[Check]:
    rows = [*attaching.STANDARD_LIBRARY]
    for manifest in registry.manifests():
        rows += [(signal, manifest.name, "") for signal in (*manifest.imports, *manifest.signs, *manifest.launchers)]
    for name in names_in(os.environ.get("JOBTRACE_DISABLE", "")):
        if not any(attaching.is_named(row, name) for row in rows):
            nearest = difflib.get_close_matches(name, {row[1] for row in rows}, n=1)
            advice = f"Did you mean {nearest[0]}?" if nearest else "Give the library's import name."
            yield Check("warn", "JOBTRACE_DISABLE", f"no integration is named {name}", advice)


def _interpreter() -> Check:
    if lost := lost_abilities():
        advice = "Jobs run as usual, and their traces lack that detail. Upgrade jobtrace, or report this version."
        return Check("warn", "interpreter", f"on this Python, jobtrace can't see {'; '.join(lost)}", advice)
    return Check("ok", "interpreter", "imports, threads, pools, children, lock waits and exit codes are all seen")


def _is_start_up_file(path: Path) -> bool:
    """An editable install leaves a second .pth file, which only extends the path."""
    return "JOBTRACE" in system.read(str(path))


def _python_on_path() -> Iterator[Check]:
    python = shutil.which("python") or shutil.which("python3")
    if python and Path(python).parent != Path(sys.executable).parent and not probe(os.path.abspath(python)).started:
        advice = f"Install jobtrace there too, or run your job with {sys.executable}."
        yield Check("warn", "python on the PATH", f"{python} doesn't load jobtrace, so it isn't traced", advice)


def _folder() -> Check:
    folder = JournalFolder()
    advice = "Set JOBTRACE_DIR to a folder that this user can write to."
    try:
        # The first traced process makes the folder, so one that doesn't exist yet is no fault.
        existing = next(path for path in (folder.path, *folder.path.parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"\n")
        free = shutil.disk_usage(existing).free
        runs = len(folder.trace_ids())
    except OSError as error:
        return Check("FAULT", "journal folder", f"can't write to {folder.path}: {error.strerror}", advice)
    except JobtraceError as error:
        return Check("FAULT", "journal folder", str(error), advice)
    filesystem = system.mount_of(str(existing.resolve()))[1] or "disk"
    found = f"{folder.path} holds {phrases.counted(runs, 'run')}; {free >> 20:,} MiB free on its {filesystem}"
    if free < _LOW_DISK_BYTES:
        return Check("warn", "journal folder", found, "Free some space, or lower JOBTRACE_KEEP_MB.")
    return Check("ok", "journal folder", found)


def _kernel() -> Iterator[Check]:
    if system.scheduler_times() is None:
        advice = "For that figure, run on Linux with /proc mounted, outside a sandbox such as gVisor."
        yield Check("warn", "/proc", "no scheduler times, so waiting for a CPU can't be measured", advice)
    else:
        yield Check("ok", "/proc", "CPU time and time waiting for a CPU can be measured")
    membership = system.read("/proc/self/cgroup")
    if not membership or not os.path.isdir("/sys/fs/cgroup"):
        yield Check("info", "cgroup", "none visible, so CPU and memory limits are unknown")
        return
    limits = system.Cgroup(membership).limits
    cpu, memory = limits.get(names.CPU_LIMIT), limits.get(names.MEMORY_LIMIT)
    found = f"limited to {cpu:g} CPU" if isinstance(cpu, float) else "no CPU limit"
    found += f", {memory >> 20:,} MiB of memory" if isinstance(memory, int) else ", no memory limit"
    if isinstance(cpu, float) and cpu < 1:
        yield Check("warn", "cgroup", found, f"Allow a whole CPU: Python code takes {1 / cpu:.1f} times as long here.")
    else:
        yield Check("ok", "cgroup", found)


def _endpoint() -> Check:
    answer = None
    try:
        if is_configured(os.environ):
            from jobtrace.ship.probe import check_endpoint

            answer = check_endpoint()
    except ModuleNotFoundError as error:
        return Check("FAULT", "endpoint", packages.lacking(error))
    if answer is None:
        return Check("info", "endpoint", "none, so runs stay in the folder; OTEL_EXPORTER_OTLP_ENDPOINT sends them on")
    return Check("ok" if answer.ok else "FAULT", "endpoint", answer.summary, answer.advice)


def _libraries() -> Iterator[Check]:
    versions = {library: _version(library) for manifest in registry.manifests() for library in manifest.tested}
    for problem in registry.problems:
        yield Check("FAULT", "plug-in", problem, "Check JOBTRACE_PLUGINS, or install the plug-in again.")
    installed = [library for library, version in versions.items() if version]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        yield from pool.map(lambda library: check_library(library, versions[library]), installed)
    if absent := [library.distribution for library, version in versions.items() if not version]:
        yield Check("info", "not installed", ", ".join(absent))


def _version(library: Library) -> str:
    for distribution in (library.distribution, f"{library.distribution}-binary"):
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(distribution) or ""
    return ""


def check_library(library: Library, version: str) -> Check:
    name = f"{library.distribution} {version}"
    seen = probe(sys.executable, library.modules)
    too_old = _is_older(version, library.oldest)
    advice = f"Upgrade it to {library.oldest} or later." if too_old else "Upgrade jobtrace, or report this version."
    if seen.failure:
        advice = (
            f"See whether `python -c 'import {library.modules[0]}'` works with JOBTRACE=0; if not, install it again."
        )
        return Check("warn", name, f"can't be imported: {seen.failure}", advice)
    if seen.warning:
        return Check("FAULT", name, seen.warning, advice)
    if seen.missing_hooks:
        return Check("warn", name, f"attached, but without spans for {', '.join(seen.missing_hooks)}", advice)
    if too_old:
        return Check("warn", name, "attached, but older than any version that is tested", advice)
    return Check("ok", name, "attached")


def _is_older(version: str, other: str) -> bool:
    try:
        return Version(version) < Version(other)
    except InvalidVersion:
        return False
