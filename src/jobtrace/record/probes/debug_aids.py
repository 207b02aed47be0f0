"""The aids to debugging that are on in this process. They slow every line, so no one line is to blame."""

import sys

from jobtrace.core import names, table
from jobtrace.record.compat.real import os


def in_use() -> list[str]:
    """A trace function is seen if it is this thread's, or if `threading` gives it to new ones."""
    threading, tracemalloc = sys.modules.get("threading"), sys.modules.get("_tracemalloc")
    from_the_start = "tracemalloc" in sys._xoptions or os.environ.get("PYTHONTRACEMALLOC", "0") not in ("", "0")
    monitoring = getattr(sys, "monitoring", None)
    aids = {
        "tracemalloc": tracemalloc.is_tracing() if tracemalloc else from_the_start,
        "a trace function": sys.gettrace() or getattr(threading, "_trace_hook", None),
        "a profiler": sys.getprofile()
        or getattr(threading, "_profile_hook", None)
        or (monitoring and monitoring.get_tool(monitoring.PROFILER_ID)),
        "development mode": sys.flags.dev_mode,
        "asyncio's debug mode": "asyncio" in sys.modules and os.environ.get("PYTHONASYNCIODEBUG"),
        "a debug build of Python": hasattr(sys, "gettotalrefcount"),
        names.BLOCKING_LAUNCHES: os.environ.get("CUDA_LAUNCH_BLOCKING") == "1",
        **{name: _says_so(*function.rsplit(".", 1)) for name, function in table.DEBUG_AIDS.items()},
    }
    return [name for name, is_on in aids.items() if is_on]


def _says_so(module: str, function: str) -> object:
    """The module may be halfway through its import, and its own `__getattr__` could import more."""
    return getattr(sys.modules.get(module), "__dict__", {}).get(function, bool)()
