"""A real PostgreSQL on loopback, and a proxy that makes it seem far away."""

import contextlib
import glob
import os
import queue
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, replace

from tests.support import needs


@dataclass(frozen=True)
class Postgres:
    port: int
    psql: str
    database: str = "postgres"

    @property
    def url(self):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{self.database}"

    def sql(self, statement):
        command = [self.psql, "-XAtq", "-v", "ON_ERROR_STOP=1", self.url, "-c", statement]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def new_database(self):
        name = "db_" + os.urandom(6).hex()
        self.sql(f"CREATE DATABASE {name}")
        return replace(self, database=name)

    @contextlib.contextmanager
    def delayed(self, seconds):
        """The same database, with `seconds` added to each round trip."""
        with delaying_proxy(self.port, seconds) as port:
            yield replace(self, port=port)


@contextlib.contextmanager
def run_postgres():
    installed = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    initdb, pg_ctl, psql = (needs.program(name, *installed) for name in ("initdb", "pg_ctl", "psql"))
    folder = tempfile.mkdtemp(prefix="jobtrace-postgres-")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)

    def run(*argv):
        subprocess.run(argv, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    port = needs.free_port()
    options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
    try:
        run(initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        run(pg_ctl, "-D", "data", "-l", "log", "-o", options, "-w", "start")
        try:
            yield Postgres(port, psql)
        finally:
            run(pg_ctl, "-D", "data", "-m", "immediate", "-w", "stop")
    finally:
        shutil.rmtree(folder)


@contextlib.contextmanager
def delaying_proxy(target_port, seconds):
    """Listen on a loopback port, and hold back each reply from `target_port` for `seconds`."""

    def in_background(function, *args):
        threading.Thread(target=function, args=args, daemon=True).start()

    def receive(source, delay, pending):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                pending.put((time.monotonic() + delay, data))
        pending.put(None)

    def forward(source, destination, delay):
        pending = queue.SimpleQueue()
        destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_background(receive, source, delay, pending)
        with contextlib.suppress(OSError):
            for due, data in iter(pending.get, None):
                time.sleep(max(0, due - time.monotonic()))
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)

    def connect(client):
        with client, socket.create_connection(("127.0.0.1", target_port)) as server:
            in_background(forward, client, server, 0)
            forward(server, client, seconds)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                in_background(connect, listener.accept()[0])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(accept)
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
