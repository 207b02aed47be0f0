"""A whole process's CPU time, memory and disk traffic. They are noted as it goes, so that a killed one keeps them."""

from jobtrace.core import names
from jobtrace.record.compat.libc import libc
from jobtrace.record.compat.real import os, time
from jobtrace.record.probes import debug_aids, libraries, surroundings
from jobtrace.record.probes.processor import Processor
from jobtrace.record.process.placement import host
from jobtrace.record.runtime import now, runtime

_FIRST_NOTE_NS = 250_000_000
_LEAST_READINGS = 3
_MOSTLY = 2
# Finding the shared pages takes at most one part in this many of the time.
_SHARING_PARTS = 2000


def counters(path: str) -> dict[bytes, int]:
    words = libc.read(path).split()
    return {key: int(value) for key, value in zip(words[::2], words[1::2], strict=False) if value.isdigit()}


def _reclaim() -> tuple[int, int]:
    """How often the cgroup has met its memory limit, and the pages that it has had to read in again."""
    folder = host().cgroup.memory_folder
    if not folder:
        return 0, 0
    events, stat = counters(f"{folder}/memory.events"), counters(f"{folder}/memory.stat")
    hits = events.get(b"max", 0) + events.get(b"high", 0) + int(libc.read(f"{folder}/memory.failcnt").strip() or 0)
    # Under cgroup v1, only the counters named total_ include the cgroups beneath.
    start = b"total_workingset_refault" if b"total_cache" in stat else b"workingset_refault"
    return hits, sum([pages for key, pages in stat.items() if key.startswith(start)])


class Gauges:
    def __init__(self, moment: int) -> None:
        self._began, self._due = moment, moment + _FIRST_NOTE_NS
        self._sharing_due, self._has_noted = 0, False
        self._times, self._kernel_lead = os.times()[:2], 0.0
        self._reclaim, self._processor = _reclaim(), Processor()
        self._readings: list[tuple[object, ...]] = []
        # Over the ticks in which any thread was busy: their length, and the threads' runnable time.
        self.busy_ns = self.runnable_ns = self.native_threads = 0

    def is_mostly_kernel(self) -> bool:
        """Of the process's latest CPU time. The kernel counts in hundredths, so earlier ticks are kept in."""
        (user, kernel), before = os.times()[:2], self._times
        self._times = user, kernel
        self._kernel_lead = self._kernel_lead / 2 + kernel - before[1] - _MOSTLY * (user - before[0])
        return self._kernel_lead > 0

    def note_if_due(self, moment: int) -> None:
        if moment >= self._due:
            self._due = moment + max(_FIRST_NOTE_NS, (moment - self._began) // 5)
            self.note()

    def note(self, is_last: bool = False) -> None:
        base = runtime.base
        if base is None:
            return
        cpu_s = runtime.process.cpu_seconds() if runtime.process else time.process_time()
        figures: dict[str, object] = {names.PROCESS_CPU_S: cpu_s, names.KERNEL_S: os.times()[1]}
        # The peak is followed by its unit, and then by what is resident now.
        memory = libc.read("/proc/self/status").partition(b"VmHWM:")[2].split()[:4]
        if len(memory) == 4:
            figures[names.PEAK_MEMORY] = int(memory[0]) << 10
        if names.ROOT not in base.attributes and (is_last or now() >= self._sharing_due):
            # The kernel walks the page tables for this, so only children, which may share their parent's, ask.
            before = time.thread_time_ns()
            rollup = libc.read("/proc/self/smaps_rollup").partition(b"Shared_Clean:")[2].split()
            self._sharing_due = now() + (time.thread_time_ns() - before) * _SHARING_PARTS
            if len(rollup) > 3:
                figures[names.SHARED_MEMORY] = (int(rollup[0]) + int(rollup[3])) << 10
        if stat := libc.read("/proc/self/stat").rpartition(b") ")[2].split()[9:17]:
            figures[names.MAJOR_FAULTS] = int(stat[0])
            if niceness := int(stat[-1]):
                figures[names.NICENESS] = niceness
        if io := counters("/proc/self/io"):
            figures[names.DISK_READ_BYTES], figures[names.DISK_WRITTEN_BYTES] = io[b"read_bytes:"], io[b"write_bytes:"]
            figures[names.READ_BYTES] = io.get(b"rchar:", 0)
        if len(memory) == 4:
            moved = io.get(b"read_bytes:", 0) + io.get(b"write_bytes:", 0)
            at_s = round((now() - base.start) / 1e9, 3)
            self._readings.append((at_s, round(cpu_s, 3), int(memory[3]) << 10, moved))
        if len(self._readings) >= _LEAST_READINGS:
            figures.update(zip(names.READINGS, zip(*self._readings, strict=True), strict=True))
        hits, refaults = (new - old for new, old in zip(_reclaim(), self._reclaim, strict=True))
        if hits or refaults:
            figures[names.MEMORY_LIMIT_HITS], figures[names.REFAULTED_BYTES] = (
                hits,
                refaults * os.sysconf("SC_PAGESIZE"),
            )
        if aids := debug_aids.in_use():
            figures[names.DEBUG_AIDS] = aids
        if is_last or not self._has_noted:
            figures.update(surroundings.settings() or {})
        self._has_noted = True
        if is_last:
            files = libraries.module_files()
            figures.update(surroundings.search_path(files) or {})
            if versions := libraries.versions(files):
                figures[names.LIBRARIES], figures[names.NATIVE_LIBRARIES] = versions, libraries.with_native_code(files)
        if self.busy_ns:
            figures[names.RUNNABLE_THREADS] = round(self.runnable_ns / self.busy_ns, 2)
        if self.native_threads:
            figures[names.NATIVE_THREADS] = self.native_threads
        figures.update(self._processor.figures(now() - base.start))
        base.journal.record("set", base.id, figures)
