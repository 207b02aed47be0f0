"""How busy the GPUs are just now, in a process that has begun to use CUDA.

CUDA waits for a device by spinning, so the clocks and the stack alone would call that wait the job's own computing.
"""

import _thread

from jobtrace.core import names
from jobtrace.record.compat.libc import libc, thread_file
from jobtrace.record.compat.real import os, time
from jobtrace.record.probes.imports import Unrecorded
from jobtrace.record.runtime import guarded, load, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jobtrace.record.probes.nvml import Device

# The driver's figure changes no more often than this.
_LOOK_EVERY_NS = 170_000_000
_CPU_PARTS = 400
_THREADS_IN_STAT = 17


class GpuLoad:
    def __init__(self) -> None:
        # That of the busiest device, or None if nothing is known.
        self.busy_share: float | None = None
        self._devices: list[Device] | None = None
        self._own: list[Device] = []
        self._noted: dict[str, Any] = {}
        self._due = self._owners_due = self._last_cost = 0
        self._last_seen = (0, 0)
        self._threads: set[str] = set()

    def look_if_due(self, moment: int, python_threads: int) -> None:
        if moment < self._due or self._devices == []:
            return
        if self._devices is None and self._has_cuda_thread(python_threads):
            self._devices = _find_devices() or []
        before = time.thread_time_ns()
        if self._devices:
            self._look(self._devices, moment)
        # The driver's first answer takes thirty times as long as the rest, and must not stand for the next seconds.
        earlier_cost, self._last_cost = self._last_cost, time.thread_time_ns() - before
        self._due = moment + max(_LOOK_EVERY_NS, min(earlier_cost, self._last_cost) * _CPU_PARTS)

    def _has_cuda_thread(self, python_threads: int) -> bool:
        """The driver starts threads named after it. Loading its library, as an import may, starts none."""
        fields = libc.read("/proc/self/stat").rpartition(b") ")[2].split()
        count = int(fields[_THREADS_IN_STAT]) - python_threads if len(fields) > _THREADS_IN_STAT else 0
        # A fork ends a linear algebra library's threads, so the count alone may not change. It ends this thread too.
        before, self._last_seen = self._last_seen, (count, _thread.get_native_id())
        if count <= 0 or self._last_seen == before:
            return False
        try:
            known, self._threads = self._threads, set(os.listdir("/proc/self/task"))
        except OSError:
            return False
        return any(b"".join(thread_file(int(each), "comm")).startswith(b"cuda") for each in self._threads - known)

    @guarded
    def _look(self, devices: "list[Device]", moment: int) -> None:
        shares = [share for device in self._own or devices if (share := device.busy_share()) is not None]
        self.busy_share = max(shares, default=None)
        if moment >= self._owners_due and (self.busy_share or not self._noted):
            self._owners_due = moment + _LOOK_EVERY_NS * (20 if self.busy_share else 0)
            self._find_own(devices)

    def _find_own(self, devices: "list[Device]") -> None:
        """A machine's other GPUs may be busy with other people's work."""
        users = {device: device.processes() for device in devices}
        self._own = [device for device in devices if users[device][1]]
        own = self._own or devices
        most = max(self._noted.get(names.GPU_PROCESSES, 0), *[users[device][0] for device in own])
        figures = {names.GPU_IN_USE: [device.model() for device in own], names.GPU_PROCESSES: most}
        if figures != self._noted and runtime.base is not None:
            runtime.base.note(figures)
        self._noted = figures


@guarded
def _find_devices() -> "list[Device]":
    with Unrecorded():
        nvml = load("jobtrace.record.probes.nvml")
    devices: list[Device] = nvml.visible_devices() if nvml else []
    return devices
