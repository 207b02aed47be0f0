"""What the kernel says about this process: CPU counters, cgroup limits, mounts. Zero or empty without /proc."""

from _thread import get_native_id

from jobtrace.core import startup_names as names
from jobtrace.record.compat.real import os, time
from jobtrace.record.runtime import reraise_if_the_jobs

_CGROUP_ROOT = "/sys/fs/cgroup"


def read(path: str, is_one_record: bool = False) -> str:
    """A kernel file's text, or "" if it can't be read."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            data = os.read(fd, 8192)
            # A short read doesn't end a table: the kernel stops before any record that won't fit its page.
            while not is_one_record and (chunk := os.read(fd, 65536)):
                data += chunk
        finally:
            os.close(fd)
    except Exception as error:
        reraise_if_the_jobs(error)
        return ""
    return data.decode("utf-8", "replace")


def scheduler_times(task: str = "thread-self") -> tuple[int, int] | None:
    """Nanoseconds that a thread has run, and has been runnable without running. `task` is a path under /proc."""
    fields = read(f"/proc/{task}/schedstat", is_one_record=True).split()
    return (int(fields[0]), int(fields[1])) if len(fields) == 3 and fields[2] != "0" else None


def own_task() -> str:
    return "self" if get_native_id() == os.getpid() else "thread-self"


def thread_wait(task: str) -> int:
    """A thread's run-queue wait in nanoseconds, or -1 where the kernel doesn't tell."""
    times = scheduler_times(task)
    return times[1] if times else -1


def thread_counters() -> tuple[int, int]:
    return time.thread_time_ns(), thread_wait(own_task())


def cpu_figures(before: tuple[int, int], after: tuple[int, int], elapsed: int) -> dict[str, object]:
    figures: dict[str, object] = {names.CPU_S: max(0, min(after[0] - before[0], elapsed)) / 1e9}
    if after[1] >= 0:
        figures[names.CPU_WAIT_S] = max(0, min(after[1] - before[1], elapsed)) / 1e9
    return figures


def stat_fields(pid: int | str) -> list[str]:
    """/proc/PID/stat from its third field on: the second, a name, may hold anything."""
    return read(f"/proc/{pid}/stat", is_one_record=True).rpartition(") ")[2].split()


def start_ticks(pid: int | str) -> int:
    """When the process was created, in clock ticks since boot. With the pid, this identifies it."""
    fields = stat_fields(pid)
    return int(fields[19]) if fields else 0


def age_ns(ticks: int, at_least: int) -> int:
    """How long ago this process was created. `at_least`, its CPU and run-queue time, refines the coarse ticks."""
    if not ticks:
        return at_least
    tick = 1_000_000_000 // os.sysconf("SC_CLK_TCK")
    at_most = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - ticks * tick
    # Some sandboxes report a start time from another clock.
    return min(max(at_least, at_most - tick), at_most) if at_most > 0 else at_least


def address_space_limit() -> float:
    """The lower of the limits on all of this process's mappings, and on its writable ones."""
    limits = read("/proc/self/limits", is_one_record=True)
    soft = [limits.partition(name)[2].lstrip().partition(" ")[0] for name in ("Max address space", "Max data size")]
    return min([int(limit) for limit in soft if limit.isdecimal()], default=float("inf"))


def pid_space() -> str:
    """Names the set of processes among which a pid has its meaning."""
    try:
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:
        namespace = ""
    return f"{read('/proc/sys/kernel/random/boot_id').strip() or os.uname().nodename}/{namespace}"


def thread_clock(thread_id: int) -> int:
    """Linux's clock id for a thread. pthread_getcpuclockid would crash on one that has just ended."""
    return ~thread_id << 3 | 6


def mount_of(path: str) -> tuple[str, str]:
    """The mount point and filesystem type under an absolute, resolved path; empty strings if unknown."""
    found = ("", "")
    for line in read("/proc/self/mounts").splitlines():
        _, point, filesystem = line.split(" ")[:3]
        point = point.replace("\\040", " ")
        if len(point) >= len(found[0]) and (path + "/").startswith(point.rstrip("/") + "/"):
            found = (point, filesystem)
    return found


class Host:
    """Facts about this process's surroundings, read once."""

    def __init__(self) -> None:
        self.cgroup = Cgroup(read("/proc/self/cgroup"))
        self.pid_space = pid_space()
        self.start_ticks = start_ticks("self")
        self.name = os.uname().nodename
        self.thread = get_native_id()


class Cgroup:
    """The tightest CPU and memory limits above a process, under cgroup v1 or v2."""

    def __init__(self, membership: str, root: str = _CGROUP_ROOT) -> None:
        """`membership` is the text of /proc/PID/cgroup."""
        self.limits: dict[str, object] = {}
        self.cpu_folder = self.memory_folder = ""
        self.are_parents_hidden = False
        self._memory_events = ""
        folders = {}
        for line in membership.splitlines():
            controllers, _, path = line.partition(":")[2].partition(":")
            for controller in controllers.split(","):
                folders[controller] = (f"{root}/{controller}".rstrip("/"), path)
        if "cpu" in folders or "" in folders:
            self._find_cpu_limit(_lineage(*folders.get("cpu") or folders[""]), "cpu" in folders)
        if "memory" in folders or "" in folders:
            self._find_memory_limit(_lineage(*folders.get("memory") or folders[""]), "memory" in folders)

    def _find_cpu_limit(self, lineage: list[str], v1: bool) -> None:
        tightest = float("inf")
        for folder in lineage:
            quota, _, period = read(f"{folder}/cpu.cfs_quota_us" if v1 else f"{folder}/cpu.max").strip().partition(" ")
            if quota.isdigit():
                cores = int(quota) / int(period or read(f"{folder}/cpu.cfs_period_us") or 100_000)
                if cores < tightest:
                    tightest = self.limits[names.CPU_LIMIT] = cores
                    self.cpu_folder = folder
        # Only the machine's own root has the first of these files, and only the others have the second.
        top = lineage[-1]
        if not os.access(f"{top}/release_agent", os.F_OK) if v1 else os.access(f"{top}/cgroup.type", os.F_OK):
            self.are_parents_hidden = os.access(top, os.F_OK)

    def _find_memory_limit(self, lineage: list[str], v1: bool) -> None:
        # v1 spells "no limit" as a number close to 2**63.
        tightest = 1 << 60
        for folder in lineage:
            limit = read(f"{folder}/memory.limit_in_bytes" if v1 else f"{folder}/memory.max").strip()
            if limit and not self._memory_events:
                self._memory_events = f"{folder}/memory.oom_control" if v1 else f"{folder}/memory.events"
            if limit.isdigit() and int(limit) < tightest:
                tightest = self.limits[names.MEMORY_LIMIT] = int(limit)
                self.memory_folder = folder

    def throttling(self) -> tuple[int, int, int]:
        """Periods, throttled periods and throttled nanoseconds so far."""
        if not self.cpu_folder:
            return (0, 0, 0)
        stat = _counters(f"{self.cpu_folder}/cpu.stat")
        throttled_ns = stat.get("throttled_time") or stat.get("throttled_usec", 0) * 1000
        return (stat.get("nr_periods", 0), stat.get("nr_throttled", 0), throttled_ns)

    def throttling_since(self, before: tuple[int, int, int]) -> dict[str, object]:
        if not self.cpu_folder:
            return {}
        periods, throttled, throttled_ns = self.throttling()
        return {
            names.CPU_PERIODS: periods - before[0],
            names.CPU_THROTTLED_PERIODS: throttled - before[1],
            names.CPU_THROTTLED_S: (throttled_ns - before[2]) / 1e9,
        }

    def oom_kills(self) -> int:
        return _counters(self._memory_events).get("oom_kill", 0) if self._memory_events else 0


def _lineage(mount: str, path: str) -> list[str]:
    """A cgroup's folder and its ancestors'. A container may see only the last, its own cgroup mounted as the root."""
    parts = [part for part in path.split("/") if part]
    return ["/".join([mount, *parts[:depth]]) for depth in range(len(parts), -1, -1)]


def _counters(path: str) -> dict[str, int]:
    words = read(path).split()
    return {key: int(value) for key, value in zip(words[::2], words[1::2], strict=False) if value.isdigit()}
