"""Memory-mapped writing for busy journals: no system call per record, and what is written survives a kill."""

import os
import sys

from jobtrace.record import stdlib, system
from jobtrace.record.runtime import reraise_if_the_jobs

TYPE_CHECKING = False
if TYPE_CHECKING:
    import mmap
    from collections.abc import Callable
else:
    mmap = stdlib.private_copy("mmap")

# A write to a mapping that the disk can't take kills the process with SIGBUS. These filesystems reserve a block
# when it is first written and then rewrite it in place. Copy-on-write and network filesystems don't.
_SAFE_FILESYSTEMS = ("ext2", "ext3", "ext4", "xfs", "tmpfs", "overlay")
_WINDOW = 128 << 10
# Gives our files a size that one of the job's is unlikely to have. See _close.
_ODD_BYTES = 7

# The fold's span id, count, total, maximum, the last call's end, and the start of the call in flight.
_SLOT_BYTES = 6 * 8
_SLOT_COUNT = 512

_unclosable: list[object] = []


def is_safe(path: str) -> bool:
    return sys.byteorder == "little" and system.mount_of(os.path.realpath(path, strict=True))[1] in _SAFE_FILESYSTEMS


def _reserve(fd: int, size: int) -> None:
    """Grow a file opened for appending to `size`, with real blocks."""
    missing = size - os.fstat(fd).st_size
    while missing > 0:
        missing -= os.write(fd, bytes(missing))


def _close(mapping: mmap.mmap, file_size: int) -> None:
    """Unmap, unless the job has closed the mapping's private descriptor: its number may now be one of the job's."""
    try:
        if mapping.size() == file_size:
            mapping.close()
            return
    except BufferError:
        # A signal handler or a fork came in the middle of cells_of().
        pass
    except OSError as error:
        reraise_if_the_jobs(error)
    if not _unclosable:
        # Freeing the mapping would close that number too, even at interpreter exit. The collector can't see into
        # code objects, so a cycle through one keeps this list alive for good.
        _unclosable.append(_close.__code__.replace(co_consts=(_unclosable,)))
    _unclosable.append(mapping)


class MappedTail:
    """A window onto the end of a journal, and the table of slots that its folds update in place."""

    def __init__(self, journal_path: str, end: int) -> None:
        # Where the records ended when the window was last moved.
        self.end = end
        self._window: mmap.mmap | None = None
        self._window_offset = 0
        self._file_size = 0
        self._slots_path = journal_path.removesuffix(".jsonl") + ".slots"
        self.slots: mmap.mmap | None = None
        self._views: dict[int, memoryview] = {}
        self._free_slots = list(range(_SLOT_COUNT - 1, -1, -1))

    def seal(self) -> int:
        """Close the window, and return where the records end."""
        window, self._window = self._window, None
        if window is not None:
            # Other threads write without a lock. Once the position is at the end, their writes fail and they wait.
            window.seek(0, os.SEEK_END)
            used = window.find(b"\0", 0)
            self.end = self._window_offset + (used if used >= 0 else len(window))
            _close(window, self._file_size)
        return self.end

    def advance(self, fd: int, room: int) -> "Callable[[bytes], int]":
        """Map fresh room after the last record, and return the function that appends to it."""
        end = self.seal()
        self._window_offset = end - end % mmap.ALLOCATIONGRANULARITY
        length = max(_WINDOW, end - self._window_offset + room)
        self._file_size = max(self._file_size, self._window_offset + length + _ODD_BYTES)
        _reserve(fd, self._file_size)
        self._window = mmap.mmap(fd, length, offset=self._window_offset)
        self._window.seek(end - self._window_offset)
        return self._window.write

    def take_slot(self) -> int | None:
        try:
            if self.slots is None and self._free_slots:
                fd = os.open(self._slots_path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
                try:
                    _reserve(fd, _SLOT_BYTES * _SLOT_COUNT + _ODD_BYTES)
                    self.slots = mmap.mmap(fd, 0)
                finally:
                    os.close(fd)
        except OSError as error:
            reraise_if_the_jobs(error)
            self._free_slots.clear()
        return self._free_slots.pop() if self._free_slots else None

    def cells_of(self, slot: int) -> memoryview:
        """A slot's six numbers."""
        if slot not in self._views:
            assert self.slots is not None
            self._views[slot] = memoryview(self.slots)[slot * _SLOT_BYTES : (slot + 1) * _SLOT_BYTES].cast("Q")
        return self._views[slot]

    def return_slot(self, slot: int) -> None:
        self._free_slots.append(slot)

    def release(self) -> None:
        # No seal here: in a forked child the position is private, but the parent may be writing to the pages.
        window, self._window = self._window, None
        if window is not None:
            _close(window, self._file_size)
        self._free_slots.clear()
        while self._views:
            self._views.popitem()[1].release()
        if self.slots is not None:
            _close(self.slots, len(self.slots))
            self.slots = None
