"""A child's CPU time, from what its reaping adds to the total of this process's children.

os.wait4 would give it, but imports `resource` once the child is reaped. That can fail, or find a module of the job's.
"""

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


def _forget() -> None:
    global _reaping, _counted
    _reaping, _counted = RLock(), 0.0


runtime.after_fork.append(_forget)
