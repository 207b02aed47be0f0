"""A child's CPU time and memory, from what its reaping adds to the total of this process's children.

os.wait4 would give it, but imports `resource` once the child is reaped. That can fail, or find a module of the job's.
"""

import sys
from _thread import RLock

from jobtrace.record.compat.loading import native_module
from jobtrace.record.compat.real import os
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_resource = native_module("resource")
_reaping, _counted = RLock(), 0.0


def _total() -> tuple[float, int]:
    """The children's seconds, and the peak of the largest in KiB."""
    if _resource is None:
        return sum(os.times()[2:4]), 0
    usage = _resource.getrusage(_resource.RUSAGE_CHILDREN)
    return float(sum(usage[:2])), usage.ru_maxrss * (sys.platform == "linux")


def while_reaping(wait: "Callable[..., Any]", target: int, options: int, has_ended: bool) -> "tuple[Any, float, int]":
    """The wait's result, the seconds, and the peak in bytes or 0. One that can't block has the total to itself."""
    if has_ended:
        with _reaping:
            return _measured(wait, target, options)
    return *_measured(wait, target, options)[:2], 0


def _measured(wait: "Callable[..., Any]", target: int, options: int) -> "tuple[Any, float, int]":
    global _counted
    before, earlier_peak = _total()
    result = wait(target, options)
    before = max(before, _counted)
    _counted, peak = _total()
    # The kernel keeps only the largest child's peak, and starts each child's at its parent's.
    is_its_own = peak > earlier_peak and peak > _resource.getrusage(_resource.RUSAGE_SELF).ru_maxrss
    return result, max(0.0, _counted - before), peak << 10 if is_its_own else 0


def _forget() -> None:
    global _reaping, _counted
    _reaping, _counted = RLock(), 0.0


runtime.after_fork.append(_forget)
