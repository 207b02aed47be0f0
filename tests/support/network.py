"""A private network namespace with no route out, and TCP relays between its loopback and the machine's."""

import contextlib
import ctypes
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support import needs

_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


class PrivateNetwork:
    """Namespaces belong to threads. One thread lives in this one, and what it makes, socket or process, is inside."""

    def __init__(self):
        needs.root("to make a network namespace")
        self._ip = needs.program("ip")
        self._resident = ThreadPoolExecutor(1)
        self._listeners = []
        self._let_in = set()
        if self.inside(_libc.unshare, _CLONE_NEWNET) != 0:
            needs.missing(f"can't make a network namespace: {os.strerror(self.inside(ctypes.get_errno))}")
        self.ip("link set lo up")

    def inside(self, function, *args, **kwargs):
        return self._resident.submit(function, *args, **kwargs).result()

    def ip(self, arguments):
        self.inside(subprocess.run, [self._ip, *arguments.split()], check=True)

    def reach(self, port):
        """A port on the machine's loopback that leads to `port` inside."""
        listener = socket.create_server(("127.0.0.1", 0))
        self._relay(listener, lambda: self.inside(socket.socket), port)
        return listener.getsockname()[1]

    def let_in(self, port):
        """Make a server on the machine's loopback answer at the same address inside."""
        if port not in self._let_in:
            self._let_in.add(port)
            self._relay(self.inside(socket.create_server, ("127.0.0.1", port)), socket.socket, port)

    def _relay(self, listener, new_socket, port):
        def connect(client):
            with contextlib.suppress(OSError), client, new_socket() as server:
                server.connect(("127.0.0.1", port))
                replies = _in_background(_copy, server, client)
                _copy(client, server)
                replies.join()

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    _in_background(connect, listener.accept()[0])

        self._listeners.append(listener)
        _in_background(accept)

    def close(self):
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        self._resident.shutdown()


def _in_background(function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def _copy(source, destination):
    with contextlib.suppress(OSError):
        destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            destination.sendall(data)
    with contextlib.suppress(OSError):
        destination.shutdown(socket.SHUT_WR)
