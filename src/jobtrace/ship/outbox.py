"""The shipper's side of the outbox. record/shipping.py describes the folder."""

import contextlib
import os
import time
from pathlib import Path

from jobtrace.record.journal.retention import is_run_folder

_ABANDONED_S = 86400


class Outbox:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = path / "lock"
        self._fd: int | None = None

    def lock(self) -> bool:
        """Become the outbox's shipper. False if it has one, or is gone."""
        while True:
            try:
                self._fd = os.open(self._lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                os.lockf(self._fd, os.F_TLOCK, 0)
            except OSError as error:
                # Any other error means a filesystem without locks, where a second shipper only repeats spans.
                if self._fd is None or isinstance(error, BlockingIOError | PermissionError):
                    self._close()
                    return False
            if self.is_locked():
                with contextlib.suppress(OSError):
                    os.write(self._fd, f"{os.getpid():<10}".encode())
                return True
            # A shipper that was leaving removed the file after we opened it.
            self._close()

    def is_locked(self) -> bool:
        """False once the folder has been deleted: a job may have made a new one, with a new shipper."""
        try:
            return self._fd is not None and os.path.samestat(os.fstat(self._fd), self._lock.lstat())
        except OSError:
            return False

    def unlock(self) -> None:
        """Also removes the folder, unless something is left in it."""
        with contextlib.suppress(OSError):
            if self.is_locked():
                self._lock.unlink()
                self._close()
                self.path.rmdir()
        self._close()

    def _close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None

    def names(self) -> list[str]:
        try:
            return sorted(os.listdir(self.path))
        except OSError:
            return []

    def journal(self, name: str) -> Path | None:
        """The journal that an entry stands for."""
        trace_id, _, file = name.partition(".")
        return self.path.parents[1] / trace_id / file if is_run_folder(trace_id) and file.endswith(".jsonl") else None

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.path / name).unlink()

    def explain(self, request: str, reason: str) -> None:
        """Leave a flush unanswered, with what the job is to say if its time runs out."""
        with contextlib.suppress(OSError):
            fd = os.open(self.path / request, os.O_WRONLY | os.O_NOFOLLOW | os.O_TRUNC)
            with contextlib.suppress(OSError):
                os.write(fd, reason.encode(errors="replace"))
            os.close(fd)

    def refuse(self, request: str, reason: str) -> None:
        """Answer a flush with why it failed. The job may have stopped waiting."""
        self.explain(request, reason)
        with contextlib.suppress(OSError):
            (self.path / request).rename(self.path / request.replace("flush-", "failed-"))

    def remove_abandoned_neighbours(self) -> None:
        """Every pod and batch step has an outbox, and its shipper is killed with it. `jobtrace ship` needs none."""
        with contextlib.suppress(OSError):
            for path in self.path.parent.iterdir():
                neighbour = Outbox(path)
                if not path.is_symlink() and time.time() - path.stat().st_mtime > _ABANDONED_S:
                    journals = filter(None, map(neighbour.journal, neighbour.names()))
                    if not any(journal.exists() for journal in journals) and neighbour.lock():
                        for name in neighbour.names():
                            if neighbour.journal(name) or name.startswith(("flush-", "failed-")):
                                neighbour.remove(name)
                        neighbour.unlock()
