"""Appends records to one process's journal for one run. docs/journal.md is the format's specification."""

import os
from _stat import S_ISLNK
from _thread import RLock

from jobtrace.record.runtime import now, reraise_if_the_jobs, runtime, warn
from jobtrace.startup_names import DROPPED_ATTRIBUTES, JOURNAL_VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from jobtrace.record.folds import Fold
    from jobtrace.record.mapped import MappedTail

# Past the first size every repeatable span folds. Past the second, spans are only counted.
CROWDED_BYTES = 32 << 20
FULL_BYTES = 64 << 20
MAX_TEXT = 2000
# At four bytes each, these still fit an ordinary mapped window.
_MAX_ATTRIBUTE_CHARACTERS = 30_000
# Mapping the file makes writes cheaper but costs a millisecond, which a short process would never win back.
_WRITES_BEFORE_MAPPING = 64
_OPEN_FLAGS = os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW


def quote(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT - 1] + "…"
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    if not text.isprintable():
        # The round trip replaces lone surrogates, which UTF-8 can't hold.
        text = text.encode("utf-8", "replace").decode().translate({code: f"\\u{code:04x}" for code in range(32)})
    return f'"{text}"'


def encode(value: object) -> str:
    """JSON, without the cost of importing json. An object that JSON lacks is named by its type, never printed."""
    if type(value) is str:
        return quote(value)
    if type(value) is int and -(1 << 63) <= value < 1 << 63:
        return f"{value}"
    if isinstance(value, dict):
        return "{" + ",".join([f"{quote(key)}:{encode(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, float):
        return float.__repr__(value) if value - value == 0 else f'"{float.__repr__(value)}"'
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(encode, value)) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    # Subclasses, such as enums, may print as anything.
    if isinstance(value, str):
        return quote(str.__str__(value))
    if isinstance(value, int):
        return int.__repr__(value) if -(1 << 63) <= value < 1 << 63 else '"<large int>"'
    return "null" if value is None else quote(f"<{type(value).__name__}>")


def encode_attributes(attributes: "dict[str, object]") -> str:
    text = encode(attributes)
    return text if len(text) <= _MAX_ATTRIBUTE_CHARACTERS else f'{{"{DROPPED_ATTRIBUTES}":{len(attributes)}}}'


class Journal:
    """Never raises: when the file can't be written, it says so once and records nothing more."""

    def __init__(self, folder: str, trace_id: str, name: str, header: "Mapping[str, object]") -> None:
        self.trace_id = trace_id
        # What children inherit with the context: TRACESTATE, BAGGAGE and the run's name.
        self.carried: dict[str, str] = {}
        self.closed = False
        self.crowded = False
        self.dropped = 0
        # Those that are open, oldest first.
        self.folds: dict[Fold, None] = {}
        self.lock = RLock()
        first_id = (int.from_bytes(os.urandom(8), "big") >> 2) + (1 << 60)
        self.next_id: Callable[[], int] = iter(range(first_id, (1 << 63) - 1)).__next__
        self.path = ""
        self.size = 0
        self._fd = -1
        self._file = (0, 0)
        self._writes = 0
        self._tail: MappedTail | None = None
        self._may_map = True
        # Rebound to the mapping's own method once the file is mapped: one C call, atomic under the GIL.
        self.append: Callable[[bytes], object] = self._append_by_syscall
        try:
            self._create(f"{folder}/{trace_id}", name)
        except OSError as error:
            self._give_up(folder, error)
        first_line = encode({"jobtrace": JOURNAL_VERSION, "trace_id": trace_id, **header})
        self._head = first_line[:64].encode()
        self.write(first_line)
        runtime.journals.append(self)

    def _create(self, run_folder: str, name: str) -> None:
        try:
            os.mkdir(run_folder, 0o700)
        except FileExistsError:
            pass
        except FileNotFoundError:
            os.makedirs(os.path.dirname(run_folder), 0o700, exist_ok=True)
            os.makedirs(run_folder, 0o700, exist_ok=True)
        folder_stat = os.lstat(run_folder)
        if S_ISLNK(folder_stat.st_mode):
            raise PermissionError(0, "the run's folder is a link")
        self.path = f"{run_folder}/{name}.jsonl"
        try:
            self._open(os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            self.path = f"{run_folder}/{name}-{os.urandom(4).hex()}.jsonl"
            self._open(os.O_CREAT | os.O_EXCL)
        # Compared with the new file rather than our uid, because network filesystems map users.
        file_stat = os.fstat(self._fd)
        self._file = (file_stat.st_dev, file_stat.st_ino)
        if file_stat.st_uid != folder_stat.st_uid:
            os.close(self._fd)
            os.unlink(self.path)
            raise PermissionError(0, "the run's folder belongs to another user")

    def _open(self, flags: int) -> None:
        fd = os.open(self.path, _OPEN_FLAGS | flags, 0o600)
        # A job started with a standard stream closed must still find it closed.
        standard = []
        while fd < 3:
            standard.append(fd)
            fd = os.dup(fd)
        for number in standard:
            os.close(number)
        self._fd = fd

    def mark(self, name: str) -> bool:
        """Leave an empty file in the run's folder. False if it was there already."""
        try:
            if self.path:
                path = f"{os.path.dirname(self.path)}/{name}.mark"
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def mark_alias(self, run_id: str) -> None:
        from jobtrace import ids

        self.mark(f"alias-{ids.trace_id_of_run(run_id)}")

    def _give_up(self, where: str, error: OSError) -> None:
        self.path = ""
        self._fd = -1
        runtime.write_failed = True
        warn(f"can't record in {where} ({error.strerror}); the job goes on. Set JOBTRACE_DIR to a writable folder")

    def _owns_descriptor(self) -> bool:
        """The job may have closed our descriptor, and its number may now be one of the job's files."""
        try:
            # fstat comes last because it makes NFS flush.
            if 0 < self.size == os.lseek(self._fd, 0, os.SEEK_CUR) and os.pread(self._fd, 64, 0) == self._head:
                return True
            stat = os.fstat(self._fd)
            return (stat.st_dev, stat.st_ino) == self._file
        except OSError as error:
            reraise_if_the_jobs(error)
            return False

    def descriptor(self) -> int:
        if not self._owns_descriptor():
            self._open(0)
        return self._fd

    def write(self, record: str) -> None:
        data = (record + "\n").encode()
        try:
            self.append(data)
        except ValueError:
            self.append_after_overflow(data)

    def record(self, *fields: object) -> None:
        self.write(encode(fields))

    def _append_by_syscall(self, data: bytes) -> None:
        with self.lock:
            if self._tail is not None:
                return self.append_after_overflow(data)
            if self.closed or not self.path:
                return None
            try:
                fd = self.descriptor()
                while data:
                    written = os.write(fd, data)
                    self.size += written
                    data = data[written:]
            except OSError as error:
                self._stop_writing(error)
            self.crowded = self.size > CROWDED_BYTES
            self._writes += 1
            if self._writes == _WRITES_BEFORE_MAPPING:
                self.mapped_tail()
        return None

    def _stop_writing(self, error: OSError) -> None:
        reraise_if_the_jobs(error)
        folder = os.path.dirname(self.path)
        self._release()
        self._give_up(folder, error)

    def mapped_tail(self) -> "MappedTail | None":
        """Switch to writing through a mapping, where the filesystem makes that safe."""
        with self.lock:
            if self._may_map and self.path and not self.closed:
                self._may_map = False
                try:
                    from jobtrace.record import mapped

                    is_safe = mapped.is_safe(self.path)
                    # An exception from a signal handler may have come between a write and its counting.
                    self.size = os.fstat(self.descriptor()).st_size
                except (ImportError, OSError) as error:
                    # The job may be out of descriptors, or the folder gone.
                    if isinstance(error, OSError):
                        reraise_if_the_jobs(error)
                    return None
                if is_safe:
                    self._tail = mapped.MappedTail(self.path, self.size)
                    self._move_window(self._tail)
            return self._tail

    def _move_window(self, tail: "MappedTail", room: int = 0) -> None:
        try:
            self.append = tail.advance(self.descriptor(), room)
            self.size = tail.end
            self.crowded = self.size > CROWDED_BYTES
        except OSError as error:
            reraise_if_the_jobs(error)
            self._unmap(tail)

    def _unmap(self, tail: "MappedTail") -> None:
        """Go back to system calls, which need no spare descriptor and can use a disk's last blocks."""
        self.append, self._tail, self.size = self._append_by_syscall, None, tail.seal()
        tail.release()
        try:
            os.ftruncate(self.descriptor(), self.size)
        except OSError as error:
            self._stop_writing(error)

    def append_after_overflow(self, data: bytes) -> None:
        """The mapped window had no room for `data`, or was closed under us."""
        with self.lock:
            # Other threads may fill each new window first. Whichever does then waits for the lock, so this ends.
            while self._tail is not None:
                try:
                    self.append(data)
                    return
                except ValueError:
                    self._move_window(self._tail, len(data))
            self._append_by_syscall(data)

    def _release(self) -> None:
        self.append = self._append_by_syscall
        tail, self._tail = self._tail, None
        if tail is not None:
            tail.release()
        if self._owns_descriptor():
            os.close(self._fd)
        self._fd = -1

    def close(self, *details: object) -> None:
        """Write the record that tells readers that nothing more will come."""
        with self.lock:
            if self.closed:
                return
            for fold in list(self.folds):
                # A call in flight must stay visible, and its slot shows it.
                if not (fold.in_flight and fold.has_slot):
                    fold.close()
            self.record("close", now(), self.dropped, *details)
            self.closed = True
            if self._tail is not None:
                self._unmap(self._tail)
            if self._owns_descriptor() and not os.fstat(self._fd).st_nlink:
                warn(f"{self.path} was deleted while the job ran, so its spans are lost")
            self._release()
        if self in runtime.journals:
            runtime.journals.remove(self)

    def abandon(self) -> None:
        """In a forked child: let go of the parent's file without touching it."""
        self.closed = True
        self.lock = RLock()
        self._release()
