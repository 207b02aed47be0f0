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
_reaping, _counted, _largest = RLock(), 0.0, 0


def _total() -> float:
    if _resource is None:
        return sum(os.times()[2:4])
    return float(sum(_resource.getrusage(_resource.RUSAGE_CHILDREN)[:2]))


def while_reaping(wait: "Callable[..., Any]", target: int, options: int, has_ended: bool) -> "tuple[Any, float]":
    """The wait's result, and the seconds. One that can't block has the total to itself."""
    global _counted
    if has_ended:
        with _reaping:
            return while_reaping(wait, target, options, has_ended=False)
    before = _total()
    result = wait(target, options)
    before, _counted = max(before, _counted), _total()
    return result, max(0.0, _counted - before)


def new_peak_bytes() -> int:
    """The peak of the child just reaped, or 0. The kernel keeps only the largest, and starts each at its parent's."""
    global _largest
    if _resource is None or sys.platform != "linux":
        return 0
    earlier, _largest = _largest, _resource.getrusage(_resource.RUSAGE_CHILDREN).ru_maxrss
    is_its_own = _largest > earlier and _largest > _resource.getrusage(_resource.RUSAGE_SELF).ru_maxrss
    return _largest << 10 if is_its_own else 0


def _forget() -> None:
    global _reaping, _counted, _largest
    _reaping, _counted, _largest = RLock(), 0.0, 0


runtime.after_fork.append(_forget)
