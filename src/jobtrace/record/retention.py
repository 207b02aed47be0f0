"""Keeps the journal folder within its age and size."""

import os
import time
from collections.abc import Mapping

from jobtrace.record import system
from jobtrace.record.settings import number

_SUFFIXES = (".jsonl", ".slots", ".dead", ".sent", ".mark")
# A younger run may still be written to from another host.
_QUIET_S = 3600


def is_run_folder(name: str) -> bool:
    return len(name) == 32 and not name.strip("0123456789abcdef")


def sweep(folder: str, environ: Mapping[str, str], seconds: float) -> None:
    """Delete runs past JOBTRACE_KEEP_DAYS, then the oldest until the rest fit JOBTRACE_KEEP_MB.

    Stops after about `seconds`, since a job's exit is waiting. Only files that jobtrace names are ever deleted.
    """
    deadline = time.monotonic() + seconds
    max_age = number(environ, "JOBTRACE_KEEP_DAYS", 14) * 86400
    excess = -number(environ, "JOBTRACE_KEEP_MB", 1024) * 2**20
    kept = []
    for run in _runs_oldest_first(folder):
        if time.monotonic() > deadline:
            break
        try:
            files = {file.path: file.stat(follow_symlinks=False) for file in os.scandir(run)}
            changed = os.path.getmtime(run)
        except OSError:
            continue
        files = {path: stat for path, stat in files.items() if path.endswith(_SUFFIXES)}
        age = time.time() - max((stat.st_mtime for stat in files.values()), default=changed)
        size = sum(stat.st_size for stat in files.values())
        if not (age > max_age and _delete_unless_live(run, list(files), age)):
            excess += size
            kept.append((run, list(files), age, size))
    for run, paths, age, size in kept:
        if excess <= 0 or time.monotonic() > deadline + seconds:
            break
        if _delete_unless_live(run, paths, age):
            excess -= size


def _runs_oldest_first(folder: str) -> list[str]:
    try:
        runs = [run for run in os.scandir(folder) if is_run_folder(run.name) and run.is_dir(follow_symlinks=False)]
        return [run.path for run in sorted(runs, key=lambda run: run.stat().st_mtime)]
    except OSError:
        return []


def _delete_unless_live(run: str, paths: list[str], age: float) -> bool:
    if age < _QUIET_S or any(path.endswith(".jsonl") and _may_be_live(path) for path in paths):
        return False
    try:
        for path in paths:
            os.unlink(path)
        os.rmdir(run)
    except OSError:
        pass
    return True


def _may_be_live(journal_path: str) -> bool:
    """Whether a journal was never closed and its writer exists. In containers the same pids come again and again."""
    try:
        pid = int(os.path.basename(journal_path).removesuffix(".jsonl").split("-")[1])
        if pid <= 0 or not os.path.isfile(journal_path):
            return False
        os.kill(pid, 0)
        with open(journal_path, "rb") as file:
            is_the_writer = b'"start_ticks":%d,' % system.start_ticks(pid) in file.read(200)
            file.seek(max(0, os.path.getsize(journal_path) - 200))
            return is_the_writer and b'["close",' not in file.read()
    except (OSError, ValueError, IndexError, OverflowError):
        return False
