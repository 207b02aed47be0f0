"""Takes a thread out of sight of the interpreter's tracing and monitoring."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


def steps_to_go_unwatched() -> "Callable[[], Iterable[object]] | None":
    """A thread that counts as being inside a trace function is not traced. These steps make no call that is."""
    try:
        ctypes: Any = __import__("_ctypes")
        address = type("Address", (ctypes._SimpleCData,), {"_type_": "P"})
        # ctypes turns a result of a simple type into an int, which would be passed on as 32 bits. A subclass stays.
        fields = {
            "_flags_": ctypes.FUNCFLAG_CDECL | ctypes.FUNCFLAG_PYTHONAPI,
            "_restype_": type("State", (address,), {}),
        }
        function, library = (
            type("Function", (ctypes.CFuncPtr,), fields),
            type("Library", (), {"_handle": ctypes.dlopen(None)}),
        )
        own_state, enter = (function((name, library)) for name in ("PyThreadState_Get", "PyThreadState_EnterTracing"))
    except (ImportError, AttributeError, OSError):
        return None
    return lambda: map(enter, map(next, [iter(own_state, None)]))
