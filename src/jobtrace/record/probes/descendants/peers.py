"""Finds the server of a process that waits on several descriptors at once, as most network clients do."""

import sys

from jobtrace.record import system
from jobtrace.record.compat.real import time
from jobtrace.record.probes.descendants.processes import Process
from jobtrace.record.runtime import now

_ESTABLISHED_OR_CONNECTING = ("01", "02")
_LISTENING = "0A"
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"
_MAX_DESCRIPTORS = _MAX_CLIENTS = 64
# Looks are spaced so that they take one part in this many of a CPU.
CPU_PARTS = 300


class Table:
    """The kernel's table of connections takes milliseconds to read, so that has a budget of its own."""

    due = 0
    # The CPU time that all readings have taken.
    cost = 0
    # The programs that were clients when they were last looked up.
    clients: "set[str]" = set()  # noqa: RUF012

    @classmethod
    def peer_of(cls, process: Process, sockets: set[str]) -> str:
        before = time.thread_time_ns()
        peer = _peer_of(process.pid, sockets)
        spent = time.thread_time_ns() - before
        cls.due, cls.cost = now() + spent * CPU_PARTS, cls.cost + spent
        if peer and len(cls.clients) < _MAX_CLIENTS:
            cls.clients.add(process.program)
        else:
            cls.clients.discard(process.program)
        return peer


class Peers:
    """The table is asked only when a process has other sockets."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._sockets: set[str] = set()
        self._looks = self._due = 0
        self._is_connected = False
        self.last = ""

    def is_connected(self) -> bool:
        """It looks less and less often."""
        self._looks += 1
        if self._looks > self._due:
            self._due = self._looks + self._looks // 2
            links = self._process.descriptors(_MAX_DESCRIPTORS).values()
            sockets = {link[8:-1] for link in links if link.startswith("socket:[")}
            if sockets != self._sockets and sockets and now() < Table.due:
                self._is_connected = self._process.program in Table.clients
            elif sockets != self._sockets:
                self._sockets, peer = sockets, Table.peer_of(self._process, sockets) if sockets else ""
                self._is_connected, self.last = bool(peer), peer or self.last
        return self._is_connected


def _peer_of(pid: int, sockets: set[str]) -> str:
    """Nothing for a process that listens: it may be waiting for its own clients."""
    lines = [line for table in ("tcp", "tcp6") for line in system.read(f"/proc/{pid}/net/{table}").splitlines()]
    rows = [row for row in (line.split(None, 10) for line in lines) if len(row) > 9 and row[9] in sockets]
    peers = [row[2] for row in rows if row[3] in _ESTABLISHED_OR_CONNECTING]
    if not peers or any(row[3] == _LISTENING for row in rows):
        return ""
    return address_in(max(sorted(set(peers)), key=peers.count))


def address_in(field: str) -> str:
    """The kernel prints an address as 32-bit words in the machine's own order."""
    words, _, port = field.partition(":")
    host = b"".join(int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8))
    host = host.removeprefix(_MAPPED_IPV4)
    return (".".join(map(str, host)) if len(host) == 4 else f"[{host.hex(':', 2)}]") + f":{int(port, 16)}"
