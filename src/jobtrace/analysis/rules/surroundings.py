"""Advice from the settings that a process ran under. A brief process has none on record, and gets none."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SECONDS, Remedy
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_HEED_THE_LOCALE = ("sort", "grep", "egrep", "sed", "awk", "gawk", "uniq", "join", "comm")
_WRITING = ("print", "write", "writelines", "writerow", "writerows")
_MANY_IDLE_FOLDERS, _MUCH_KERNEL = 5, 0.2

# A sentence of evidence and its remedy, or neither.
Hint = tuple[str, list[Remedy]]


def process_behind(run: AnalysedRun, entries: list[Entry]) -> Span:
    span = costliest(entries).within
    return run.process_of(span) or span


def _is_under(path: str, mount_point: str) -> bool:
    return bool(mount_point) and f"{path}/".startswith(f"{mount_point.rstrip('/')}/")


def unbuffered_output(process: Span, call: str, inside: list[str]) -> Hint:
    is_unbuffered = process.text(names.OUTPUT_BUFFERING) == names.UNBUFFERED
    # The call may write to a file instead, and then the kernel has little to do.
    is_in_kernel = process.number(names.KERNEL_S) > _MUCH_KERNEL * process.number(names.PROCESS_CPU_S)
    is_writing = all(name.rpartition(".")[2] in _WRITING for name in (call, *inside[-1:]))
    if not (is_unbuffered and is_in_kernel and is_writing):
        return "", []
    text = "If that writes to standard output, run without PYTHONUNBUFFERED or -u, or write to a file that you open."
    return " Its standard output was unbuffered.", [Remedy("buffer_output", text)]


def locale_of_a_command(run: AnalysedRun, computing: list[Entry], command: str) -> Hint:
    heeds_it = command in _HEED_THE_LOCALE and total(computing) >= REPORTED_SECONDS
    if not heeds_it or (locale := process_behind(run, computing).text(names.LOCALE)) in ("", "C"):
        return "", []
    text = f"If plain byte order will do and it doesn't have that already, run {command} with LC_ALL=C."
    return f" The job's locale is {locale}, in which comparing text is slower.", [Remedy("plain_locale", text)]


def temporary_folder(process: Span, wait: Span) -> Hint:
    folder = process.text(names.TEMPORARY_FOLDER)
    if not _is_under(folder, wait.text(names.FS_MOUNT)) or not _is_under(wait.text(names.STALL_TARGET), folder):
        return "", []
    return " The files are in the job's temporary folder.", [
        Remedy("local_temporary_folder", "Point TMPDIR at a local disk.")
    ]


def pinning(process: Span) -> Hint:
    allowed, present = process.number(names.CPU_COUNT), process.number(names.HOST_CPUS)
    if not 0 < allowed < present:
        return "", []
    text = "Widen what binds it, such as taskset, a cpuset or the scheduler's CPUs for each task."
    return f" It was bound to {allowed:.0f} of the machine's {present:.0f} CPUs.", [Remedy("unbind", text)]


def idle_search_path(run: AnalysedRun, entries: list[Entry], mount_point: str) -> tuple[Hint, bool]:
    """Every import looks into each folder before its own. Also return whether that is all that the mount is for."""
    process = process_behind(run, entries)
    counts = [int(count) if count.isdecimal() else 0 for count in fmt.texts(process, names.SEARCH_PATH_MODULES)]
    folders = dict(zip(fmt.texts(process, names.SEARCH_PATH), counts, strict=False))
    there = [folder for folder in folders if _is_under(folder, mount_point)]
    # The first is the script's own, which nobody put there.
    idle = [folder for folder in there if not folders[folder] and folder != next(iter(folders))]
    is_all = bool(idle) and not any(map(folders.get, there))
    if not is_all and len(idle) < _MANY_IDLE_FOLDERS:
        return ("", []), False
    evidence = f" Imports looked into {fmt.count(len(idle), 'folder')} there that supplied nothing,"
    evidence += f" such as {fmt.shorten(idle[0])}."
    text = "Take such folders out of PYTHONPATH or sys.path, or put them at its end"
    return (evidence, [Remedy("shorter_search_path", text, total(entries) if is_all else None)]), is_all
