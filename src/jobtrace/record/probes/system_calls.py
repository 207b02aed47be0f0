"""Asks the kernel what a thread is blocked in, and on which file, stream or peer."""

import sys

from jobtrace.core import names
from jobtrace.record import system
from jobtrace.record.compat.libc import AT_FDCWD, libc, thread_file
from jobtrace.record.compat.real import os
from jobtrace.record.runtime import runtime

# What an answer can be besides a kind of stall: running; waiting on a lock or a condition; polling many descriptors.
RUNNING, FUTEX, POLL, UNKNOWN = "running", "futex", "poll", "unknown"

# Each operation's system calls on x86-64, and on ARM64.
_CALLS = {
    FUTEX: ("202", "98"),
    "sleep": ("35 230", "101 115"),
    "lock": ("72 73", "25 32"),
    "child": ("61 247", "260 95"),
    "poll": ("7 271", "73"),
    "select": ("23 270", "72"),
    "epoll": ("232 281 441", "22 441"),
    "connect": ("42", "203"),
    "read": ("0 17 19 43 45 47 288 295", "63 65 67 69 202 207 212 242"),
    "write": ("1 18 20 44 46 77 285 296", "46 47 64 66 68 70 206 211"),
    # Between two descriptors: to the first from the second, and from the first to the third.
    "sendfile": ("40", "71"),
    "copy": ("326", "285"),
    "sync": ("74 75 277 306", "82 83 84 267"),
    "list": ("217", "61"),
    "metadata": ("3 5 8 16", "29 57 62 80"),
    # These take a path, and the next a folder's descriptor and a path.
    "path": ("2 4 6 21 82 83 84 87 89 90", ""),
    "at": ("257 258 262 263 264 267 268 269 280 316 332 437 439", "34 35 38 48 53 56 78 79 88 276 291 437 439"),
}
_MACHINE = {"x86_64": 0, "aarch64": 1}.get(os.uname().machine) if sys.platform == "linux" else None
_OPERATIONS = {
    n.encode(): name for name, each in _CALLS.items() if _MACHINE is not None for n in each[_MACHINE].split()
}
_STREAMS = ("standard input", "stdout", "stderr")
_POLLOUT, _AF_INET, _AF_INET6 = 4, 2, 10
_FUTEX_PRIVATE = 128
_MAX_FOLDERS = 256
_MAX_POLLED = 8
_SELECTED_BYTES = 128
# In struct tcp_info: bytes_acked, bytes_received, data_segs_in and data_segs_out.
_TCP_FIELDS = slice(120, 128), slice(128, 136), slice(152, 156), slice(156, 160)
_TCP_LISTEN = b"\x0a"
# A server opens its listening socket early, so that has a low descriptor.
_MAX_LISTENING = 32

_accepted: dict[str, bool] = {}
_mounts: dict[str, tuple[str, str]] = {}


class Answer:
    # For TCP: the socket's name, then the bytes both ways, and the segments with data that it has received and sent.
    traffic: tuple[str, int, int, int] | None = None

    def __init__(self, kind: str, operation: str = "", target: str = "", mount: tuple[str, str] = ("", "")) -> None:
        self.kind, self.operation, self.target, self.mount = kind, operation, target, mount

    @property
    def is_on_a_server(self) -> bool:
        return self.kind == names.STALL_DISK and self.mount[1].startswith(names.SHARED_FILESYSTEMS)


NO_ANSWER = Answer(UNKNOWN)
_SIMPLE = {
    "sleep": Answer(names.STALL_SLEEP),
    "child": Answer(names.STALL_WAIT, "child"),
    "epoll": Answer(POLL),
}
_RUNNING, _GIL, _FUTEX, _FAULT = map(Answer, (RUNNING, names.STALL_GIL, FUTEX, names.STALL_FAULT))


def ask(thread_id: int) -> Answer:
    fields = thread_file(thread_id, "syscall")
    if len(fields) < 4 or _MACHINE is None:
        return _RUNNING if fields == [b"running"] else _FAULT if fields[:1] == [b"-1"] else NO_ANSWER
    operation, first, second = _OPERATIONS.get(fields[0], ""), int(fields[1], 16), int(fields[2], 16)
    if operation == FUTEX:
        return _GIL if first in libc.gil_addresses and second & _FUTEX_PRIVATE else _FUTEX
    if operation in _SIMPLE:
        return _SIMPLE[operation]
    if operation == "lock":
        file = _on_file(operation, libc.readlink(f"/proc/self/fd/{first}"))
        return Answer(names.STALL_LOCK, operation, file.target, file.mount)
    if operation == "select":
        return _on_selected(_memory(second, min(_SELECTED_BYTES, (first + 7) // 8))) if first else _SIMPLE["sleep"]
    if operation == "poll":
        return _on_polled(_memory(first, 8 * min(second, _MAX_POLLED))) if second else _SIMPLE["sleep"]
    if operation in ("sendfile", "copy"):
        return _on_copy(*((second, first) if operation == "sendfile" else (first, int(fields[3], 16))))
    if operation in ("path", "at"):
        path = os.fsdecode(_memory(first if operation == "path" else second, 256).partition(b"\0")[0])
        is_from_cwd = operation == "path" or first & 0xFFFFFFFF == AT_FDCWD & 0xFFFFFFFF
        folder = libc.readlink("/proc/self/cwd" if is_from_cwd else f"/proc/self/fd/{first}")
        return _on_file("metadata", os.path.join(folder, path) if path else folder)
    return _on_descriptor(operation, first) if operation else Answer(names.STALL_CALL)


def _on_copy(source: int, destination: int) -> Answer:
    """The kernel doesn't say which side it waits for. A server is the likelier, and otherwise the writing."""
    reading = _on_descriptor("read", source)
    return reading if reading.is_on_a_server else _on_descriptor("write", destination)


def _on_selected(to_read: bytes) -> Answer:
    bits = int.from_bytes(to_read, "little")
    return _on_any([("read", fd) for fd in range(bits.bit_length()) if bits >> fd & 1][:_MAX_POLLED])


def _on_polled(entries: bytes) -> Answer:
    return _on_any(
        [
            ("write" if entries[at + 4] & _POLLOUT else "read", int.from_bytes(entries[at : at + 4], "little"))
            for at in range(0, len(entries) - 7, 8)
        ]
    )


def _on_any(descriptors: list[tuple[str, int]]) -> Answer:
    """A client polls a descriptor that wakes it beside its socket, so one with a peer goes before the first."""
    answers = [_on_descriptor(operation, fd) for operation, fd in descriptors]
    with_peer = [answer for answer in answers if answer.kind == names.STALL_SOCKET and answer.target]
    return (with_peer or answers or [_SIMPLE["epoll"]])[0]


def polled_peer(thread_id: int) -> Answer | None:
    """For a thread that waits in epoll, the peer of its sockets, if they have only one."""
    fields = thread_file(thread_id, "syscall")
    if len(fields) < 4 or _OPERATIONS.get(fields[0]) != "epoll":
        return None
    watched = libc.read(f"/proc/self/fdinfo/{int(fields[1], 16)}").split(b"tfd:")[1:]
    descriptors = [int(words[0]) for entry in watched[:_MAX_POLLED] if len(words := entry.split()) > 1]
    peers = {fd: peer for fd in descriptors if (peer := _peer(fd))}
    if len(peers) == 1:
        return _on_descriptor("read", *peers)
    # Calls on several connections may be side by side, so they aren't counted.
    return Answer(names.STALL_SOCKET, "read", min(peers.values())) if len(set(peers.values())) == 1 else None


def mapped_from_a_server() -> Answer | None:
    """For a wait for pages: a file of the job's that is mapped from a network or FUSE mount. mmap keeps it open."""
    journals = [os.path.basename(journal.path) for journal in runtime.journals[:]]
    paths = [libc.readlink(f"/proc/self/fd/{fd}") for fd in range(3, _MAX_LISTENING)]
    files = [_on_file("", path) for path in paths if path.startswith("/") and os.path.basename(path) not in journals]
    shared = [file for file in files if file.is_on_a_server]
    maps = system.read("/proc/self/maps") if shared else ""
    file = next((file for file in shared if f" {file.target}\n" in maps), None)
    return file and Answer(names.STALL_FAULT, "", file.target, file.mount)


def _memory(address: int, size: int) -> bytes:
    """Through /proc, because the address may no longer be mapped."""
    return libc.read("/proc/self/mem", size, address) if 0 < address < 1 << 62 else b""


def _on_descriptor(operation: str, fd: int) -> Answer:
    target = libc.readlink(f"/proc/self/fd/{fd}")
    if target.startswith("socket:") and not (fd in (1, 2) and operation == "write"):
        answer = Answer(names.STALL_SOCKET, operation, _peer(fd))
        if len(info := libc.tcp_info(fd)) >= _TCP_FIELDS[-1].stop and not _was_accepted(fd, target):
            sent, received, *segments = (int.from_bytes(info[field], sys.byteorder) for field in _TCP_FIELDS)
            answer.traffic = target, sent + received, segments[0], segments[1]
        return answer
    if target.startswith(("pipe:", "socket:", "/dev/pts/", "/dev/ptmx", "/dev/tty")) or libc.is_pipe(fd):
        stream = _STREAMS[fd] if fd < 3 else "a pipe"
        return Answer(names.STALL_OUTPUT if operation == "write" else names.STALL_WAIT, operation, stream)
    if target.startswith("/"):
        return _on_file(operation, target)
    return _SIMPLE["epoll"] if target else _RUNNING


def _was_accepted(fd: int, name: str) -> bool:
    """Then the job is the server there, and waits for its client."""
    if name not in _accepted:
        if len(_accepted) >= _MAX_FOLDERS:
            _accepted.clear()
        port = libc.local_port(fd)
        listeners = [each for each in range(3, _MAX_LISTENING) if libc.tcp_info(each)[:1] == _TCP_LISTEN]
        _accepted[name] = any(libc.local_port(each) == port for each in listeners)
    return _accepted[name]


def _on_file(operation: str, path: str) -> Answer:
    folder = os.path.dirname(path)
    # A mount point is listed as a folder of the filesystem above it.
    for known in (path, folder):
        if known in _mounts:
            return Answer(names.STALL_DISK, operation, path, _mounts[known])
    if len(_mounts) >= _MAX_FOLDERS:
        _mounts.clear()
    mount = system.mount_of(os.path.abspath(path))
    _mounts[path if mount[0] == path else folder] = mount
    return Answer(names.STALL_DISK, operation, path, mount)


def _peer(fd: int) -> str:
    address = libc.peer(fd)
    family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4], "big")
    if family == _AF_INET or (family == _AF_INET6 and address[8:20] == bytes(10) + b"\xff\xff"):
        return ".".join(map(str, address[4:8] if family == _AF_INET else address[20:24])) + f":{port}"
    return f"[{address[8:24].hex(':', 2)}]:{port}" if family == _AF_INET6 else ""
