"""Keeps the journal folder within its age and size. Only files that jobtrace names are ever deleted."""

import sys

from jobtrace.record import system
from jobtrace.record.compat.real import is_link, os, read_part, time
from jobtrace.record.settings import number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from jobtrace.record.settings import Settings

_SUFFIXES = (".jsonl", ".slots", ".dead", ".sent", ".mark")
# A younger run may still be written to from another host.
_QUIET_S = 3600
# A folder that has been swept before takes a small part of this.
_IN_THE_JOB_S = 0.25
# Measuring a run takes a system call for each file, so what was learnt of quiet runs is kept in this file.
_SIZES = "sizes"
_MAX_SIZES_BYTES = 64 << 20
# A run leaves in one quick step, so that no reader meets half of it. Deleting its files takes ten times as long.
_BIN = "discarded"
_IN_THE_BACKGROUND = "from jobtrace.record.journal.retention import sweep_at_leisure as sweep; sweep(sys.argv[1])"
_SUMMARISING = "from jobtrace.cli.summarising import summarise_at_leisure as main; main(sys.argv[1])"
# Whatever runs right after the job, such as `jobtrace explain`, shouldn't find the disk busy.
_LEISURE_DELAY_S = 5


def is_run_folder(name: str) -> bool:
    return len(name) == 32 and not name.strip("0123456789abcdef")


def sweep_briefly(settings: "Settings") -> None:
    """Leaves a backlog to a process of its own. Should that be killed with its container, the next sweep goes on."""
    programs = [] if sweep(settings.folder, settings.environ, _IN_THE_JOB_S) else [_IN_THE_BACKGROUND]
    try:
        for program in programs or [_SUMMARISING] * _claim_summarising(settings.folder):
            from jobtrace.record.journal import detaching

            detaching.launch(program, settings.folder, settings.environ)
    except (ImportError, OSError):
        pass


def _claim_summarising(folder: str) -> bool:
    """Once a day at most, counted from the first sweep."""
    stamp = f"{folder}/summarised"
    os.close(os.open(stamp, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600))
    is_due = _time_of(folder) - os.lstat(stamp).st_mtime > 86400
    if is_due:
        os.utime(stamp)
    return is_due


def sweep_at_leisure(folder: str) -> None:
    os.nice(19)
    time.sleep(_LEISURE_DELAY_S)
    sweep(folder, os.environ, float("inf"))


def limits(environ: "Mapping[str, str]") -> tuple[float, float]:
    """In seconds and bytes. Whoever mistyped one may have meant to keep more than the default."""
    days = number(environ, "JOBTRACE_KEEP_DAYS", 14, if_malformed=float("inf"))
    return days * 86400, number(environ, "JOBTRACE_KEEP_MB", 1024, if_malformed=float("inf")) * 2**20


def sweep(folder: str, environ: "Mapping[str, str]", seconds: float) -> bool:
    """Keep the newest runs, within JOBTRACE_KEEP_DAYS and JOBTRACE_KEEP_MB. False if `seconds` weren't enough."""
    deadline = time.monotonic() + seconds
    max_age, room = limits(environ)
    try:
        moment, runs = _time_of(folder), _runs_newest_first(folder)
    except OSError:
        return True
    known, sizes, surplus = _read_sizes(folder), {}, []
    is_done = True
    for changed, name in runs:
        key = f"{name}:{changed}"
        figures = known.get(key)
        if figures is None and room >= 0 and (is_done := is_done and time.monotonic() < deadline):
            figures = _measure(f"{folder}/{name}")[1:]
        size, written = figures or (0, moment)
        if figures is not None and moment - written > _QUIET_S:
            sizes[key] = figures
        room -= size if moment - written <= max_age else 0
        if room < 0 or moment - written > max_age:
            surplus.append(name)
    while surplus and time.monotonic() < deadline:
        _discard_unless_live(folder, surplus.pop(), moment)
    if sizes != known:
        _write_sizes(folder, sizes)
    return _empty_the_bin(f"{folder}/{_BIN}", deadline) and is_done and not surplus


def _time_of(folder: str) -> float:
    """Now, by the clock that stamps the files: a file server's may differ from ours, and a job may fake ours."""
    os.utime(folder)
    return os.stat(folder).st_mtime


def _runs_newest_first(folder: str) -> list[tuple[int, str]]:
    runs = []
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if is_run_folder(entry.name) and entry.is_dir(follow_symlinks=False):
                    runs.append((entry.stat().st_mtime_ns, entry.name))
            except FileNotFoundError:
                pass
    return sorted(runs, reverse=True)


def _measure(run: str) -> tuple[list[str], int, int]:
    """jobtrace's files in a run's folder, their bytes, and the second in which the last was written."""
    try:
        fd = os.open(run, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            files = [name for name in os.listdir(fd) if name.endswith(_SUFFIXES)]
            stats = [os.lstat(name, dir_fd=fd) for name in files] or [os.fstat(fd)]
        finally:
            os.close(fd)
    except OSError:
        return [], 0, sys.maxsize
    return files, sum([stat.st_size for stat in stats]) if files else 0, int(max([stat.st_mtime for stat in stats]))


def _read_sizes(folder: str) -> dict[str, tuple[int, int]]:
    try:
        words = read_part(f"{folder}/{_SIZES}", min(os.lstat(f"{folder}/{_SIZES}").st_size, _MAX_SIZES_BYTES)).split()
        figures = zip(map(int, words[1::3]), map(int, words[2::3]), strict=True)
        return dict(zip(map(bytes.decode, words[::3]), figures, strict=True))
    except (OSError, ValueError):
        return {}


def _write_sizes(folder: str, sizes: dict[str, tuple[int, int]]) -> None:
    data = "".join([f"{key} {size} {written}\n" for key, (size, written) in sizes.items()]).encode()
    temporary = f"{folder}/{_SIZES}.{os.urandom(4).hex()}"
    try:
        fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            if os.write(fd, data) == len(data):
                os.rename(temporary, f"{folder}/{_SIZES}")
        finally:
            os.close(fd)
            os.unlink(temporary)
    except OSError:
        pass


def _discard_unless_live(folder: str, name: str, moment: float) -> None:
    run = f"{folder}/{name}"
    files, _, written = _measure(run)
    if moment - written < _QUIET_S or any(file.endswith(".jsonl") and _may_be_live(run, file) for file in files):
        return
    try:
        if len(os.listdir(run)) == len(files) and not is_link(f"{folder}/{_BIN}"):
            os.makedirs(f"{folder}/{_BIN}", 0o700, exist_ok=True)
            os.rename(run, f"{folder}/{_BIN}/{name}")
            return
    except OSError:
        pass
    _delete(run, files)


def _empty_the_bin(path: str, deadline: float) -> bool:
    try:
        for name in filter(is_run_folder, () if is_link(path) else os.listdir(path)):
            if time.monotonic() >= deadline:
                return False
            _delete(f"{path}/{name}", _measure(f"{path}/{name}")[0])
        os.rmdir(path)
    except OSError:
        pass
    return True


def _delete(run: str, files: list[str]) -> None:
    try:
        for name in files:
            os.unlink(f"{run}/{name}")
        os.rmdir(run)
    except OSError:
        pass


def _may_be_live(run: str, journal: str) -> bool:
    """Whether a journal was never closed and its writer exists. In containers the same pids come again and again."""
    try:
        pid = int(journal.removesuffix(".jsonl").split("-")[1])
        if pid <= 0:
            return False
        os.kill(pid, 0)
        is_the_writer = b'"start_ticks":%d,' % system.start_ticks(pid) in read_part(f"{run}/{journal}", 200)
        return is_the_writer and b'["close",' not in read_part(f"{run}/{journal}", 200, from_end=True)
    except (OSError, ValueError, IndexError, OverflowError):
        return False
