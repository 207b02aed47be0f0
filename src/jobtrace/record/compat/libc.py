"""Small system calls that don't give up the GIL.

Beside busy threads, every release of the GIL costs the sampler milliseconds, and lets the thread that it is asking
about move on. The C library's functions, called the way that ctypes.PyDLL does, release nothing.
"""

import sys

from jobtrace.record.compat.loading import LONGEST_BYTECODE, read_stamped
from jobtrace.record.compat.real import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_SIZE = 4096
# The interpreter's own static state, which holds the GIL's condition variables, is smaller than this.
_RUNTIME_BYTES = 1 << 20
AT_FDCWD = -100
_IPPROTO_TCP, _TCP_INFO, _F_GETPIPE_SZ = 6, 11, 1032
_DL_SYMENT, _SYMBOL_SIZE_AT, _PR_SET_TIMERSLACK = 1, 16, 29
_RUSAGE_THREAD, _VOLUNTARY_SWITCHES = 1, slice(128, 136)
# struct statx is the same on every architecture.
_SIZE_AND_TIME, _STATX_SIZE, _STATX_TIME = 0x240, slice(40, 48), slice(112, 120)


class _Plain:
    """For a Python without ctypes."""

    gil_addresses = range(0)
    # Sleeps for some microseconds with the GIL. It must be a C function.
    linger: "Any" = int

    def read(self, path: str, size: int = _SIZE, offset: int = 0) -> bytes:
        try:
            fd = os.open(path, os.O_RDONLY)
            try:
                return os.pread(fd, size, offset)
            finally:
                os.close(fd)
        except (OSError, OverflowError):
            return b""

    def readlink(self, path: str) -> str:
        try:
            return os.readlink(path)
        except OSError:
            return ""

    def peer(self, fd: int) -> bytes:
        """A socket's peer, as a sockaddr."""
        return b""

    def tcp_info(self, fd: int) -> bytes:
        return b""

    def local_port(self, fd: int) -> bytes:
        return b""

    def is_pipe(self, fd: int) -> bool:
        """A named pipe has a path like any file's. Unlike a stat, this never asks a filesystem that may hang."""
        return False

    def read_stamped(self, source: str, compiled: str) -> tuple[int, int, bytes]:
        return read_stamped(source, compiled)

    def set_timer_slack(self, nanoseconds: int) -> None:
        """How late the calling thread's own timers may fire. Zero is the usual."""
        list(self.slack_step(nanoseconds))

    def slack_step(self, nanoseconds: int) -> "Iterator[object]":
        """The same as a C iterator, which the interpreter can't interrupt."""
        return iter(())

    def own_wakings(self) -> int:
        """How often the calling thread has woken from a sleep. This way also counts its returns after preemption."""
        return sum(map(int, self.read("/proc/thread-self/schedstat").split()[2:3]))


class _KeepingTheGil(_Plain):
    def __init__(self) -> None:
        # The ctypes package would add several milliseconds to every sampled process.
        ctypes: Any = __import__("_ctypes")
        integer, character, self._long = (type("Simple", (ctypes._SimpleCData,), {"_type_": code}) for code in "icq")
        flags = ctypes.FUNCFLAG_CDECL | ctypes.FUNCFLAG_PYTHONAPI
        function = type("Function", (ctypes.CFuncPtr,), {"_flags_": flags, "_restype_": integer})
        library: Any = type("Library", (), {"_handle": ctypes.dlopen(None)})
        self._open, self._pread, self._close, self._readlink, self._getpeername, self._getsockopt = (
            function((name, library)) for name in ("open", "pread", "close", "readlink", "getpeername", "getsockopt")
        )
        self.linger, self._fcntl = function(("usleep", library)), function(("fcntl", library))
        self._getrusage = function(("getrusage", library))
        self._prctl = function(("prctl", library)) if sys.platform == "linux" else None
        self._character, self._library, self._function = character, library, function
        self._buffer = (character * _SIZE)()  # type: ignore[operator]
        self._length = (integer * 1)()  # type: ignore[operator]
        self._zero = self._long(0)
        try:
            start = ctypes.dlsym(library._handle, "_PyRuntime")
            self.gil_addresses = range(start, start + (self._size_of_symbol(ctypes, start) or _RUNTIME_BYTES))
        except OSError:
            pass

    def _size_of_symbol(self, ctypes: "Any", address: int) -> int:
        """Only glibc tells. Whatever lies just past the symbol may be the job's own semaphore."""
        symbol = self._long(0)
        try:
            describe = self._function(("dladdr1", self._library))
        except AttributeError:
            return 0
        if sys.maxsize < 1 << 32 or not describe(self._long(address), self._buffer, ctypes.byref(symbol), _DL_SYMENT):
            return 0
        long: Any = self._long
        return int(long.from_address(symbol.value + _SYMBOL_SIZE_AT).value) if symbol.value else 0

    def read(self, path: str, size: int = _SIZE, offset: int = 0) -> bytes:
        fd = self._open(path.encode("utf-8", "surrogateescape"), os.O_RDONLY | os.O_CLOEXEC)
        if fd < 0:
            return b""
        size = self._pread(fd, self._buffer, size, self._long(offset) if offset else self._zero)
        self._close(fd)
        return self._buffer[:size] if size > 0 else b""

    def readlink(self, path: str) -> str:
        size = self._readlink(path.encode(), self._buffer, _SIZE)
        return os.fsdecode(self._buffer[:size]) if size > 0 else ""

    def peer(self, fd: int) -> bytes:
        self._length[0] = 128
        return b"" if self._getpeername(fd, self._buffer, self._length) else self._buffer[: min(self._length[0], 128)]

    def local_port(self, fd: int) -> bytes:
        self._length[0] = 128
        return (
            b"" if self._function(("getsockname", self._library))(fd, self._buffer, self._length) else self._buffer[2:4]
        )

    def is_pipe(self, fd: int) -> bool:
        return bool(self._fcntl(fd, _F_GETPIPE_SZ) > 0)

    def tcp_info(self, fd: int) -> bytes:
        self._length[0] = 256
        has_failed = self._getsockopt(fd, _IPPROTO_TCP, _TCP_INFO, self._buffer, self._length)
        return b"" if has_failed else self._buffer[: min(self._length[0], 256)]

    def read_stamped(self, source: str, compiled: str) -> tuple[int, int, bytes]:
        # Not the sampler's buffer, since any thread may be loading a module.
        buffer = (self._character * LONGEST_BYTECODE)()  # type: ignore[operator]
        try:
            has_failed = self._function(("statx", self._library))(
                AT_FDCWD, os.fsencode(source), 0, _SIZE_AND_TIME, buffer
            )
        except AttributeError:
            has_failed = True
        if has_failed or (fd := self._open(os.fsencode(compiled), os.O_RDONLY | os.O_CLOEXEC)) < 0:
            return read_stamped(source, compiled)
        changed, size = (int.from_bytes(buffer[field], sys.byteorder) for field in (_STATX_TIME, _STATX_SIZE))
        length = self._pread(fd, buffer, LONGEST_BYTECODE, self._zero)
        self._close(fd)
        return changed, size, buffer[: max(0, length)]

    def slack_step(self, nanoseconds: int) -> "Iterator[object]":
        if self._prctl is None:
            return iter(())
        return map(self._prctl, [_PR_SET_TIMERSLACK], [self._long(nanoseconds)], *[[self._zero]] * 3)

    def own_wakings(self) -> int:
        if sys.maxsize < 1 << 32 or self._getrusage(_RUSAGE_THREAD, self._buffer):
            return super().own_wakings()
        return int.from_bytes(self._buffer[_VOLUNTARY_SWITCHES], sys.byteorder)


try:
    libc: _Plain = _KeepingTheGil()
except Exception:
    libc = _Plain()


def thread_file(thread_id: int, name: str) -> list[bytes]:
    """The words of /proc/self/task/ID/NAME, or none."""
    return libc.read(f"/proc/self/task/{thread_id}/{name}").split()
