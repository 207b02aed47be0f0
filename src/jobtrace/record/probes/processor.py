"""What a process is given to compute on: the CPU's model, the hypervisor's share, and the limits on native threads."""

from jobtrace.core import names
from jobtrace.record.compat.libc import libc
from jobtrace.record.compat.real import os

# Some kernels take 10 ms over /proc/cpuinfo, and /proc/stat is dear with many CPUs. A brief process reads neither.
_OLD_ENOUGH_NS = 500_000_000
# In /proc/stat's hundredths of a second.
_LEAST_TICKS = 50
_NOTABLE_SHARE = 0.1


def _model() -> str:
    """Of the first CPU. Only x86 gives it a name, and elsewhere the architecture has to do."""
    name = libc.read("/proc/cpuinfo", 512).partition(b"model name")[2].partition(b"\n")[0].partition(b":")[2]
    return " ".join(os.fsdecode(name).split()) or os.uname().machine


def _ticks() -> tuple[int, int]:
    """Of all the machine's CPUs: the time that the hypervisor gave to others, and all the time that they wanted."""
    fields = libc.read("/proc/stat", 256).split()[1:9]
    if len(fields) < 8 or not all(map(bytes.isdigit, fields)):
        return 0, 0
    user, nice, kernel, _, _, interrupts, deferred, stolen = map(int, fields)
    return stolen, user + nice + kernel + interrupts + deferred + stolen


def stolen_ticks() -> int:
    return _ticks()[0]


class Processor:
    def __init__(self) -> None:
        self._first_ticks: tuple[int, int] | None = None
        self._has_told_of_theft = False

    def figures(self, age: int) -> dict[str, object]:
        given = [
            f"{name}={os.environ[name]}" for name in names.THREAD_VARIABLES if os.environ.get(name, "").isdecimal()
        ]
        figures: dict[str, object] = {names.THREAD_SETTING: ", ".join(given)} if given else {}
        if age < _OLD_ENOUGH_NS:
            return figures
        if self._first_ticks is None:
            self._first_ticks, figures[names.CPU_MODEL] = _ticks(), _model()
            return figures
        stolen, wanted = (new - old for new, old in zip(_ticks(), self._first_ticks, strict=True))
        if wanted >= _LEAST_TICKS and (stolen > _NOTABLE_SHARE * wanted or self._has_told_of_theft):
            figures[names.STOLEN_SHARE], self._has_told_of_theft = round(stolen / wanted, 2), True
        return figures
