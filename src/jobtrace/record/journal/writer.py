"""Appends records to one process's journal for one run. docs/journal.md is the format's specification."""

from _stat import S_ISLNK
from _thread import RLock

from jobtrace.core.startup_names import DROPPED_ATTRIBUTES, JOURNAL_VERSION, MAX_TEXT
from jobtrace.record.compat.real import IS_FREE_THREADED, create_empty, os
from jobtrace.record.runtime import load, now, reraise_if_the_jobs, runtime, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from jobtrace.record.folds import Fold
    from jobtrace.record.journal.mapping import MappedTail, Slot

# Past the first size every repeatable span folds. Past the second, spans are only counted.
CROWDED_BYTES = 32 << 20
FULL_BYTES = 64 << 20
# At four bytes each, these still fit an ordinary mapped window.
_MAX_ATTRIBUTE_CHARACTERS = 30_000
# Mapping the file makes writes cheaper but costs a millisecond, which a short process would never win back.
_WRITES_BEFORE_MAPPING = 64
_PATIENCE_S = 0.5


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
    """Never raises: when the file can't be written, it says so once and records nothing more.

    A signal handler, a finaliser or another thread may record while the file is in the middle of a change. So a record
    that can't go straight into the mapping joins `waiting`, which whoever holds the lock empties, and nobody waits long
    for that lock: its holder may be running a handler that waits for them.
    """

    def __init__(self, folder: str, trace_id: str, name: str, header: "Mapping[str, object]") -> None:
        self.trace_id = trace_id
        # What children inherit with the context: TRACESTATE, BAGGAGE and the run's name.
        self.carried: dict[str, str] = {}
        self.closed = False
        self.crowded = False
        self.dropped = 0
        # Those that are open, and when they are next searched for ones that have expired.
        self.folds: dict[Fold, bool] = {}
        self.next_expiry = 0
        # Ends the spans that nothing else would.
        self.before_close: Callable[[Journal], object] | None = None
        self.next_id = _counter((int.from_bytes(os.urandom(8), "big") >> 2) + (1 << 60))
        self.path = ""
        self.size = 0
        first_line = encode({"jobtrace": JOURNAL_VERSION, "trace_id": trace_id, **header})
        self.waiting = [f"{first_line}\n".encode()]
        # Rebound to the mapping's own method once the file is mapped: one C call, atomic under the GIL.
        self.append: Callable[[bytes], object] = self.enqueue
        self._head = self.waiting[0][:64]
        self._lock: Any = RLock()
        self._is_holder_stuck = False
        self._pid = os.getpid()
        self._fd = -1
        self._file = (0, 0)
        self._writes = 0
        self._tail: MappedTail | None = None
        self.may_map = True
        self._alone(self._create, folder, name)

    def _create(self, folder: str, name: str) -> None:
        # Only under the lock. A heartbeat that came before the file would take the header with it.
        runtime.journals.append(self)
        try:
            self._create_in(f"{folder}/{self.trace_id}", name)
        except OSError as error:
            self._give_up(folder, error)

    def _create_in(self, run_folder: str, name: str) -> None:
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
        fd = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW | flags, 0o600)
        # A job started with a standard stream closed must still find it closed.
        standard = []
        while fd < 3:
            standard.append(fd)
            fd = os.dup(fd)
        for number in standard:
            os.close(number)
        self._fd = fd
        if self._pid != os.getpid():
            self.abandon()

    def mark(self, name: str) -> bool:
        """Leave an empty file in the run's folder. False if it was there already."""
        try:
            if self.path:
                create_empty(f"{os.path.dirname(self.path)}/{name}.mark")
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def mark_alias(self, run_id: str) -> None:
        from jobtrace.core import ids

        self.mark(f"alias-{ids.trace_id_of_run(run_id)}")

    def _give_up(self, where: str, error: OSError) -> None:
        self.path = ""
        self._fd = -1
        if not self.closed:
            runtime.write_failed = True
            advice = "Set JOBTRACE_DIR to a writable folder"
            warn(f"can't record in {where} ({error.strerror}); the job goes on. {advice}")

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

    def _descriptor(self) -> int:
        if not self._owns_descriptor():
            self._open(0)
        return self._fd

    def write(self, record: str) -> None:
        data = (record + "\n").encode()
        try:
            (self.enqueue if self.waiting else self.append)(data)
        except ValueError:
            self.enqueue(data)

    def record(self, *fields: object) -> None:
        self.write(encode(fields))

    def enqueue(self, data: bytes) -> None:
        """For a record that the mapped window has no room for, or that must follow others which are waiting."""
        if not self.closed:
            self.waiting.append(data)
            self._alone(None)

    def _alone(self, work: "Callable[..., Any] | None", *args: object) -> "Any":
        """Do `work` and write what is waiting. None, with nothing done, if the lock's holder has been interrupted."""
        lock, result = self._lock, None
        while not lock._is_owned():
            try:
                self._is_holder_stuck = not lock.acquire(True, 0 if self._is_holder_stuck else _PATIENCE_S)
                if not lock._is_owned():
                    break
                if work is not None:
                    result, work = work(*args), None
                self._write_waiting()
            finally:
                try:
                    lock.release()
                except RuntimeError:
                    pass
            if not self.waiting:
                break
        return result

    def _write_waiting(self) -> None:
        """A record leaves the list only once it is written. If an exception comes between, readers skip the repeat."""
        if self._pid != os.getpid() and not self.closed:
            self.abandon()
        while first := self.waiting[:1]:
            tail = self._tail
            if tail is None:
                self._write_by_system_call(first[0])
            elif not tail.write(first[0]):
                self._move_window(tail, len(first[0]))
                continue
            del self.waiting[:1]
            if self._writes >= _WRITES_BEFORE_MAPPING and self.may_map:
                self._map()

    def _write_by_system_call(self, data: bytes) -> None:
        if self.closed or not self.path:
            return
        try:
            fd = self._descriptor()
            while data:
                written = os.write(fd, data)
                self.size += written
                data = data[written:]
        except OSError as error:
            self._stop_writing(error)
        self.crowded = self.size > CROWDED_BYTES
        self._writes += 1

    def _stop_writing(self, error: OSError) -> None:
        reraise_if_the_jobs(error)
        if not self.closed:
            folder = os.path.dirname(self.path)
            self._release()
            self._give_up(folder, error)

    def map(self) -> None:
        """Switch to writing through a mapping, where the filesystem makes that safe."""
        if self.may_map:
            self._alone(self._map)

    def _map(self) -> "MappedTail | None":
        if self.may_map and self.path and not self.closed:
            self.may_map = False
            mapped = load("jobtrace.record.journal.mapping")
            try:
                fd = self._descriptor()
                # The size is asked for, since an exception may have come between a write and its counting.
                tail = mapped and mapped.is_safe(fd) and mapped.MappedTail(self.path, os.fstat(fd).st_size)
            except OSError as error:
                # The job may be out of descriptors, or the folder gone.
                reraise_if_the_jobs(error)
                return None
            if tail:
                self._tail = tail
                self._move_window(tail)
        return self._tail

    def take_slot(self) -> "Slot | None":
        slot: Slot | None = self._alone(self._take_slot)
        return slot

    def _take_slot(self) -> "Slot | None":
        tail = self._map()
        slot = None if tail is None else tail.take_slot()
        return None if self.closed else slot

    def _move_window(self, tail: "MappedTail", room: int = 0) -> None:
        try:
            write = tail.advance(self._descriptor(), room)
            self.size = tail.end
            self.crowded = self.size > CROWDED_BYTES
        except Exception as error:
            reraise_if_the_jobs(error)
            self._unmap(tail)
            return
        if not IS_FREE_THREADED:
            self.append = write
        if self.closed:
            self.append, self._tail = self.enqueue, None
            tail.release()

    def _unmap(self, tail: "MappedTail") -> None:
        """Go back to system calls, which need no spare descriptor and can use a disk's last blocks."""
        self.append, self.size = self.enqueue, tail.seal()
        try:
            if not self.closed:
                os.ftruncate(self._descriptor(), self.size)
        except OSError as error:
            self._stop_writing(error)
        self._tail = None
        tail.release()

    def _release(self) -> None:
        self.append = self.enqueue
        tail, self._tail = self._tail, None
        if tail is not None:
            tail.release()
        is_ours = self._owns_descriptor()
        fd, self._fd = self._fd, -1
        if is_ours and fd >= 0:
            os.close(fd)

    def close(self, *details: object) -> None:
        """Write the record that tells readers that nothing more will come."""
        if self._pid != os.getpid():
            self.abandon()
        if not self.closed:
            if self.before_close is not None:
                self.before_close(self)
            for fold in list(self.folds):
                # A call in flight must stay visible, and its slot shows it.
                if not (fold.in_flight and fold.slot):
                    fold.close()
            self.record("close", now(), self.dropped, *details)
            self._alone(self._finish)
            self.write_waiting_now()
        try:
            runtime.journals.remove(self)
        except ValueError:
            pass

    def _finish(self) -> None:
        self._write_waiting()
        if (tail := self._tail) is not None:
            self._unmap(tail)
        try:
            if self._owns_descriptor() and not os.fstat(self._fd).st_nlink:
                warn(f"{self.path} was deleted while the job ran, so its spans are lost")
        except OSError as error:
            reraise_if_the_jobs(error)
        self.closed = True
        self._release()

    def write_waiting_now(self) -> None:
        """For a process that leaves from a handler, so that the lock's holder never goes on. This ends the journal."""
        if self.waiting and not self.closed:
            self.closed, self.append = True, self.enqueue
            data, self.waiting[:] = b"".join(self.waiting), ()
            try:
                # They land after any zeros reserved for the mapping, which readers skip.
                fd = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW)
                try:
                    os.write(fd, data)
                finally:
                    os.close(fd)
            except OSError as error:
                reraise_if_the_jobs(error)

    def abandon(self) -> None:
        """In a forked child: let go of the parent's file without touching it."""
        self.closed, self.path = True, ""
        self.waiting.clear()
        if not self._lock._is_owned():
            self._lock = RLock()
        elif self._fd >= 0 and (self._file == (0, 0) or self._owns_descriptor()):
            # The fork came from a handler, and the write that it interrupted will go on with this number.
            try:
                nowhere = os.open(os.devnull, os.O_RDONLY)
                os.dup2(nowhere, self._fd, inheritable=False)
                os.close(nowhere)
            except OSError as error:
                reraise_if_the_jobs(error)
        self._release()


def _counter(first: int) -> "Callable[[], int]":
    """Without the GIL, two threads can get the same number from a range."""
    if IS_FREE_THREADED:
        from jobtrace.record.compat.private_modules import private_copy

        return private_copy("itertools").count(first).__next__  # type: ignore[no-any-return]
    return iter(range(first, (1 << 63) - 1)).__next__
