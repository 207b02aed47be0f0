"""What /proc says of another process. Nothing here stops it, or reads its environment or its memory."""

from jobtrace.core import stage_names
from jobtrace.record import system
from jobtrace.record.compat.real import os, time
from jobtrace.record.redaction import programs
from jobtrace.record.runtime import now

RUNNING = "running"
# For a child, for one of several descriptors, for another thread, or for something that the kernel doesn't name.
VAGUE = "vague"
# By a part of the name of the kernel function in which a thread sleeps.
_WAITS = (
    ("pipe", stage_names.PIPE),
    ("wait_for_partner", stage_names.PIPE),
    ("nanosleep", stage_names.TIMER),
    ("lock_inode_wait", stage_names.LOCK),
    ("lock_file_wait", stage_names.LOCK),
    ("fcntl_setlk", stage_names.LOCK),
    ("wait_woken", VAGUE),
    ("sk_", stage_names.SOCKET),
    ("unix_stream", stage_names.SOCKET),
    ("inet_", stage_names.SOCKET),
)
# Of several threads' states, the first of these speaks for the process.
_PRECEDENCE = (
    RUNNING,
    stage_names.DISK,
    stage_names.PIPE,
    stage_names.SOCKET,
    stage_names.LOCK,
    stage_names.TIMER,
    VAGUE,
)
# The vague waits that may be for a socket.
_POLLING = ("poll", "select", "wait_woken")
_MAX_THREADS = 64
_TICK_NS = 1_000_000_000 // os.sysconf("SC_CLK_TCK")
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SIGINT_AND_SIGQUIT = 0b110


def children_of_thread(pid: int | str, thread: int | str) -> list[int]:
    """Oldest first."""
    return [int(word) for word in system.read(f"/proc/{pid}/task/{thread}/children").split()]


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.parent_pid = self.peak_memory = 0
        # The kernel's short name for it, and something that changes when it execs but not when it forks.
        self.program = self.image = ""
        # Nanoseconds. The CPU time includes that of the children that it has waited for, and so does `io`.
        self.cpu = self.cpu_wait = 0
        # Bytes read and written, and the same for a disk.
        self.io = (0, 0, 0, 0)
        # It grows whenever a child has been waited for.
        self.children_faults = 0
        self.children: list[int] = []
        self.state = VAGUE
        self.ignores_interrupts = self.is_polling = False
        # A thread that waits to write to a pipe.
        self._writer: int | str = 0
        self._born = self._scheduled = ""
        self._threads = 1

    def refresh(self) -> bool:
        """Whether it is still there."""
        scheduled = self._read("schedstat")
        if scheduled == self._scheduled and self._threads == 1 and scheduled[:1] not in ("", "0"):
            # It hasn't run since, so nothing else has changed.
            return True
        head, _, tail = self._read("stat").rpartition(") ")
        fields = tail.split()
        if len(fields) < 31 or fields[19] != (self._born or fields[19]):
            return False
        self._born, self._scheduled, self._threads = fields[19], scheduled, int(fields[17])
        self.program, self.parent_pid = head.partition("(")[2], int(fields[1])
        self.cpu, self.children_faults = sum(map(int, fields[11:15])) * _TICK_NS, int(fields[8])
        self.cpu_wait = int(scheduled.split()[1]) if scheduled else 0
        if fields[0] in "ZX" and self._threads <= 1:
            return False
        # The address of its stack, which only those who may inspect it are told.
        self.image = fields[25] if fields[25] != "0" else self.program
        self.peak_memory = max(self.peak_memory, int(fields[21]) * _PAGE_BYTES)
        self.ignores_interrupts = int(fields[30]) & _SIGINT_AND_SIGQUIT == _SIGINT_AND_SIGQUIT
        if len(io := self._read("io").split()) >= 12:
            self.io = int(io[1]), int(io[3]), int(io[9]), int(io[11])
        self._look_at_threads(fields[0])
        return True

    def _look_at_threads(self, letter: str) -> None:
        self.is_polling, self._writer = False, 0
        if self._threads == 1:
            self.state, self.children = self._state_of(self.pid, letter), children_of_thread(self.pid, self.pid)
            return
        try:
            threads = os.listdir(f"/proc/{self.pid}/task")[:_MAX_THREADS]
        except OSError:
            return
        letters = [self._read(f"task/{thread}/stat").rpartition(") ")[2][:1] for thread in threads]
        states = [RUNNING] if "R" in letters else map(self._state_of, threads, letters)
        self.state = min(states, key=_PRECEDENCE.index, default=VAGUE)
        self.children = [pid for thread in threads for pid in children_of_thread(self.pid, thread)]

    def _state_of(self, thread: int | str, letter: str) -> str:
        if letter == "R":
            return RUNNING
        function = self._read(f"task/{thread}/wchan")
        self.is_polling = self.is_polling or any(part in function for part in _POLLING)
        self._writer = thread if "pipe_write" in function else self._writer
        for part, state in _WAITS:
            if part in function:
                return state
        # A parent sleeps as deeply during a vfork.
        return stage_names.DISK if letter == "D" and "clone" not in function and "fork" not in function else VAGUE

    def _read(self, name: str) -> str:
        return system.read(f"/proc/{self.pid}/{name}", is_one_record=True)

    def birth(self) -> int:
        return now() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) + int(self._born) * _TICK_NS + _TICK_NS // 2

    def link(self, name: str) -> str:
        try:
            return os.readlink(f"/proc/{self.pid}/{name}")
        except OSError:
            return ""

    def descriptors(self, most: int) -> dict[str, str]:
        try:
            return {fd: self.link(f"fd/{fd}") for fd in os.listdir(f"/proc/{self.pid}/fd")[:most]}
        except OSError:
            return {}

    def full_pipe(self) -> str:
        """The pipe that it waits to write to, if any. Where the kernel hides the call, that is taken to be stdout."""
        if not self._writer:
            return ""
        call = self._read(f"task/{self._writer}/syscall").split()
        return self.link(f"fd/{int(call[1], 16) if len(call) > 1 else 1}")

    def argv(self) -> list[str]:
        """Not redacted. Empty in the middle of an exec or an exit."""
        text = self._read("cmdline").removesuffix("\0")
        return text.split("\0") if text else []

    def is_python(self) -> bool:
        return programs.is_python(os.path.basename(self.link("exe").removesuffix(" (deleted)")))

    def describe(self, argv: list[str]) -> tuple[str, list[str]]:
        """The kernel names a process that was started by a #! line after its script."""
        for index in (0, 1, 2) if not programs.is_python(os.path.basename(argv[0])) else ():
            if index < len(argv) and os.path.basename(argv[index])[:15] == self.program:
                return programs.describe(argv[index:])
        return programs.describe(argv)
