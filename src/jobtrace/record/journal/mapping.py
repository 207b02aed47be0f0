"""Memory-mapped writing for busy journals: no system call per record, and what is written survives a kill."""

import sys

from jobtrace.record import system
from jobtrace.record.compat import private_modules
from jobtrace.record.compat.real import os
from jobtrace.record.runtime import reraise_if_the_jobs

TYPE_CHECKING = False
if TYPE_CHECKING:
    import mmap
    from collections.abc import Callable
else:
    mmap = private_modules.private_copy("mmap")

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


def is_safe(fd: int) -> bool:
    return sys.byteorder == "little" and system.mount_of(os.readlink(f"/proc/self/fd/{fd}"))[1] in _SAFE_FILESYSTEMS


def _reserve(fd: int, size: int) -> None:
    """Grow a file opened for appending to `size`, with real blocks."""
    missing = size - os.fstat(fd).st_size
    while missing > 0:
        missing -= os.write(fd, bytes(missing))


def _map(fd: int, length: int, offset: int = 0) -> mmap.mmap:
    """A mapping keeps a descriptor of its own, which mustn't take the number of a closed standard stream."""
    for stream in range(3):
        # It raises for a closed one, and the journal then goes on by system calls.
        os.get_inheritable(stream)
    return mmap.mmap(fd, length, offset=offset)


def _close(mapping: mmap.mmap, file_size: int) -> None:
    """Unmap, unless the job has closed the mapping's private descriptor: its number may now be one of the job's."""
    try:
        if mapping.size() == file_size:
            mapping.close()
            return
    except BufferError:
        # A signal handler or a fork came in the middle of take_slot().
        pass
    except ValueError:
        # It is closed already, by the fork that interrupted this.
        return
    except OSError as error:
        reraise_if_the_jobs(error)
    if not _unclosable:
        # Freeing the mapping would close that number too, even at interpreter exit. The collector can't see into
        # code objects, so a cycle through one keeps this list alive for good.
        _unclosable.append(_close.__code__.replace(co_consts=(_unclosable,)))
    _unclosable.append(mapping)


class Slot:
    """A fold's six numbers in the table."""

    def __init__(self, number: int, cells: memoryview, free: "list[Slot]") -> None:
        self.number = number
        self.cells = cells
        self._free = free

    def give_back(self) -> None:
        self._free.append(self)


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
        self._made: list[Slot] = []
        self._free: list[Slot] = []
        self._may_make_slots = True

    def write(self, data: bytes) -> bool:
        """False if the window has no room, or is closed."""
        window = self._window
        try:
            return window is not None and bool(window.write(data))
        except ValueError:
            return False

    def seal(self) -> int:
        """Close the window, and return where the records end. Safe to repeat if an exception cuts it short."""
        window, file_size = self._window, self._file_size
        if window is not None:
            try:
                # Other threads write without a lock. Once the position is at the end, their writes fail.
                window.seek(0, os.SEEK_END)
                used = window.find(b"\0", 0)
                self.end = self._window_offset + (used if used >= 0 else len(window))
            except ValueError:
                pass
            self._window = None
            _close(window, file_size)
        return self.end

    def advance(self, fd: int, room: int) -> "Callable[[bytes], int]":
        """Map fresh room after the last record, and return the function that appends to it."""
        end = self.seal()
        self._window_offset = end - end % mmap.ALLOCATIONGRANULARITY
        length = max(_WINDOW, end - self._window_offset + room)
        self._file_size = max(self._file_size, self._window_offset + length + _ODD_BYTES)
        _reserve(fd, self._file_size)
        window = _map(fd, length, self._window_offset)
        window.seek(end - self._window_offset)
        write, self._window = window.write, window
        return write

    def take_slot(self) -> Slot | None:
        try:
            return self._free.pop() if self._free else self._make_slot()
        except (IndexError, ValueError):
            # A fork from a handler has released the table.
            pass
        except Exception as error:
            reraise_if_the_jobs(error)
        self._may_make_slots = False
        return None

    def _make_slot(self) -> Slot | None:
        number, table = len(self._made), self.slots
        if number == _SLOT_COUNT or not self._may_make_slots:
            return None
        if table is None:
            table = self._make_table()
        slot = Slot(number, memoryview(table)[number * _SLOT_BYTES : (number + 1) * _SLOT_BYTES].cast("Q"), self._free)
        self._made.append(slot)
        return slot

    def _make_table(self) -> mmap.mmap:
        fd = os.open(self._slots_path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            # Not by writing zeros, which a child forked from a handler just now would write over the parent's figures.
            os.posix_fallocate(fd, 0, _SLOT_BYTES * _SLOT_COUNT + _ODD_BYTES)
            table = self.slots = _map(fd, 0)
        finally:
            os.close(fd)
        return table

    def release(self) -> None:
        # No seal here: in a forked child the position is private, but the parent may be writing to the pages.
        window, self._window = self._window, None
        if window is not None:
            _close(window, self._file_size)
        self._may_make_slots = False
        self._free.clear()
        for slot in self._made:
            slot.cells.release()
        table, self.slots = self.slots, None
        if table is not None:
            _close(table, _SLOT_BYTES * _SLOT_COUNT + _ODD_BYTES)
