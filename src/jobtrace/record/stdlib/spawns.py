"""The span that a parent keeps for a child process, and the environment that the child gets."""

import sys

from jobtrace.core import names, stage_names, table
from jobtrace.record import patching, runs
from jobtrace.record.compat.real import os, read_part
from jobtrace.record.context import context_of, settings_for_children
from jobtrace.record.probes.imports import calling_lines
from jobtrace.record.process import lifecycle, placement
from jobtrace.record.redaction import commands, programs
from jobtrace.record.runtime import guarded, load, now, reraise_if_the_jobs, runtime
from jobtrace.record.spans import OpenSpan, current_span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from jobtrace.record.probes.descendants import Descendants, Pace

_SIGKILL = 9
_FILE_TYPE, _FIFO = 0o170000, 0o010000
# SIGHUP, SIGINT, SIGQUIT, SIGKILL and SIGTERM.
_STOPPING_SIGNALS = (1, 2, 3, _SIGKILL, 15)
# How many children that nobody has waited for are remembered.
_MAX_UNREAPED = 4096
_BUSY_SHARE = 0.9
_PROMPT_WAIT_NS = 50_000_000
_PATIENT_POLL_NS = 1_100_000_000
# Popen.wait() with a time-out polls more often than this.
_CLOSE_POLL_NS = 70_000_000
# Nobody looks inside a child that is briefer than this.
_WORTH_A_LOOK_NS = 200_000_000

unreaped: "dict[int, Spawn]" = runtime.unreaped
runtime.after_fork.append(unreaped.clear)
# Running children that may have descendants which no Python process will record, oldest first.
opaque: "dict[Spawn, None]" = {}
runtime.after_fork.append(opaque.clear)
_pace: "Pace | None" = None


class Spawn(OpenSpan):
    """Lasts from the call that starts a child until the child has gone."""

    pid = 0
    # A pool's worker is expected to be terminated, and says nothing about the run by lasting long.
    is_worker = False
    # Whether the parent learns of the child's end at once, as through a pipe, and when a poll last found it running.
    is_watched = False
    polled = 0
    # The latest that this process sent it. Any signal was a stop if the child then died of it.
    last_signal = 0
    # Readers know a spawn's children by their journals' names.
    is_handed_over = True
    # Called with the span and the exit code, just before the span ends.
    on_finished: "Callable[[Spawn, int], object] | None" = None
    descendants: "Descendants | None" = None

    def __init__(self, name: str, method: str, attributes: dict[str, object] | None = None) -> None:
        # DAEMON: a child may outlive this process, and that is no failure.
        fixed = {names.ROLE: names.SPAWN, names.START_METHOD: method, names.DAEMON: True}
        super().__init__(name, {**fixed, **(attributes or {}), **(calling_lines() or {})}, names.CLIENT)
        self._owner = os.getpid()
        self._oom_kills = runs.host().cgroup.oom_kills() if runtime.settings else 0

    def origin(self) -> dict[str, object] | None:
        """Failing the line that started it, the one that waited for it."""
        return None if names.CODE_CALLERS in self.attributes else calling_lines()

    @guarded
    def started(self, pid: int) -> None:
        if self.recording and not self.pid:
            self.pid = pid
            self.note({names.PID: pid})
            unreaped[pid] = self
            _notice_signals()
            self.follow_descendants()
            if len(unreaped) > _MAX_UNREAPED:
                unreaped.pop(next(iter(unreaped)), None)

    def follow_descendants(self) -> None:
        """A launcher's work runs elsewhere, and Python records its own children."""
        program = self.attributes.get(names.EXECUTABLE_NAME)
        if not self.recording or not isinstance(program, str) or programs.is_python(program) or sys.platform != "linux":
            return
        if len(opaque) < _MAX_UNREAPED and all(self.name != launcher[0] for launcher in table.LAUNCHERS):
            opaque[self] = None
            if look_at_descendants not in runtime.on_tick:
                runtime.on_tick.append(look_at_descendants)

    def _end_descendants(self, moment: int) -> None:
        opaque.pop(self, None)
        if self.descendants is not None and self._owner == os.getpid():
            guarded(self.descendants.end)(moment)

    def refused(self, error: BaseException) -> None:
        unreaped.pop(self.pid, None)
        self._end_descendants(now())
        self.fail(error)
        self.end()

    @guarded
    def finished(
        self,
        code: int,
        cpu_s: float | None = None,
        times: tuple[int, int] | None = None,
        late: bool = False,
        peak_bytes: int = 0,
    ) -> None:
        """`times` are the scheduler's for the child's main thread. `late`: it had gone before anyone waited."""
        unreaped.pop(self.pid, None)
        if not self.recording or self._owner != os.getpid():
            return
        end = now()
        self._end_descendants(end)
        if code < 0 and -code == self.last_signal:
            self.set(names.STOPPED, True)
        if self.is_worker and code < 0 and code != -_SIGKILL:
            self.set(names.EXIT_CODE, code)
        else:
            lifecycle.set_exit_code(self, code)
        if cpu_s is not None:
            self.set(names.CHILD_CPU_S, round(cpu_s, 6))
        if times is not None:
            self.set(names.CHILD_CPU_WAIT_S, times[1] / 1e9)
        if code in (-_SIGKILL, 128 + _SIGKILL) and runs.host().cgroup.oom_kills() > self._oom_kills:
            self.set(names.OOM_KILLED, True)
        journal = f"{os.path.dirname(self.journal.path)}/{self.id}-{self.pid}"
        last_record = _last_record(f"{journal}.jsonl") if self.journal.path and self.pid else None
        if peak_bytes and last_record is None and programs.is_python(str(self.attributes.get(names.EXECUTABLE_NAME))):
            # Nobody else looks at a Python that hasn't loaded jobtrace.
            self.set(stage_names.PEAK_MEMORY, peak_bytes)
        if last_record is not None and last_record[0] == '["close"' and len(last_record) == 5:
            end = self._record_teardown([int(field) for field in last_record[1:]], times, end, late)
        elif last_record is not None:
            died = end
            if late and names.STOPPED not in self.attributes and self._was_left_alone(end, _PATIENT_POLL_NS):
                # Its own last record, such as a heartbeat, then says more than this moment does.
                died = min(end, max(self.polled, self.start + sum(times or ())))
                self.set(names.COLLECTED_LATE, True)
            _record_death(f"{journal}.dead", died)
        elif late and sum(times or ()) > _BUSY_SHARE * (end - self.start):
            # It was at work for nearly all that time, so it can only just have gone.
            pass
        elif late and self._was_left_alone(end, _PATIENT_POLL_NS):
            self.set(names.COLLECTED_LATE, True)
        elif late and self.polled and self._was_left_alone(end, _CLOSE_POLL_NS):
            # The rest may have been the parent's own sleep between two polls.
            end = min(end, max(self.polled, self.start + sum(times or ())))
            self.set(names.ENDS_WHEN_LAST_SEEN, True)
        if self.on_finished is not None:
            guarded(self.on_finished)(self, code)
        self.end(end)

    def _was_left_alone(self, moment: int, between_polls: int) -> bool:
        """Whether the child may have gone long before its parent looked."""
        if self.polled:
            return moment - self.polled > max(between_polls, (moment - self.start) // 5)
        return not self.is_watched and moment - self.start > _PROMPT_WAIT_NS

    def _record_teardown(self, closing: list[int], times: tuple[int, int] | None, reaped: int, late: bool) -> int:
        """A Python child goes on freeing its objects after its last exit handler. Only its parent can see that."""
        closed, _, cpu_then, wait_then = closing
        cpu, wait = (max(0, times[0] - cpu_then), max(0, times[1] - wait_then)) if times else (0, 0)
        gone = max(closed, min(reaped, closed + cpu + wait) if late else reaped)
        if gone - closed > 1_000_000:
            span = OpenSpan(names.TEARDOWN, {names.CATEGORY: names.EXIT, names.PID: self.pid}).begin(self, closed)
            span.set(names.CPU_S, min(cpu, gone - closed) / 1e9)
            span.set(names.CPU_WAIT_S, min(wait, gone - closed) / 1e9)
            span.end(gone)
        return gone


@guarded
def look_at_descendants() -> None:
    """To be called many times a second. It does nothing until a look is due."""
    global _pace
    if not opaque or (_pace is not None and now() < _pace.due):
        return
    born_by = now() - _WORTH_A_LOOK_NS
    lasting = [span for span in list(opaque) if span.start < born_by]
    if not lasting or (probe := load("jobtrace.record.probes.descendants")) is None:
        return
    everyone = []
    for span in lasting:
        found = span.descendants = span.descendants or probe.Descendants(span, span.pid)
        if found.is_worth_a_look and span in opaque and not span.journal.closed:
            everyone.append(found)
        else:
            opaque.pop(span, None)
    pace = _pace = _pace or probe.Pace()
    pace.look_at(everyone)


def _last_record(path: str) -> list[str] | None:
    """The fields of a child's last journal line, or None if it has no journal."""
    try:
        tail = read_part(path, 200, from_end=True).decode("ascii", "replace")
        return tail.removesuffix("]\n").rpartition("\n")[2].split(",")
    except OSError as error:
        reraise_if_the_jobs(error)
        return None


def _record_death(path: str, moment: int) -> None:
    """Tell readers when a killed child's open spans ended. The first to say so is believed."""
    try:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            os.write(fd, b"%d\n" % moment)
        finally:
            os.close(fd)
    except OSError as error:
        reraise_if_the_jobs(error)


def _notice_signals() -> None:
    """Not at start-up, since most processes never have a child."""
    jobs_os = sys.modules["os"]
    for name in ("kill", "killpg"):
        if type(getattr(jobs_os, name, None)) is type(len) and runtime.settings is not None and patching.is_in_use():
            patching.wrap(jobs_os, name, _send_signal)


def _send_signal(original: "Callable[..., None]", /, *args: "Any") -> None:
    original(*args)
    if len(args) == 2 and type(args[0]) is int and (span := unreaped.get(abs(args[0]))) is not None:
        span.last_signal = args[1] or span.last_signal
        if args[1] in _STOPPING_SIGNALS:
            span.note({names.STOPPED: True})


def note_watched(pid: int) -> None:
    if (span := unreaped.get(pid)) is not None:
        span.is_watched = True


@guarded
def note_input(pid: int, fd: int) -> None:
    if (span := unreaped.get(pid)) is not None and os.fstat(fd).st_mode & _FILE_TYPE == _FIFO:
        span.set(stage_names.READS_A_PIPE, True)


def note_running(pid: int) -> None:
    if (span := unreaped.get(pid)) is not None:
        span.polled = now()


def claimed_spawn() -> Spawn | None:
    """The span that a higher-level caller, such as multiprocessing, has begun for the child now being started."""
    span = current_span()
    return span if isinstance(span, Spawn) and span.recording and not span.pid else None


@guarded
def prepare(argv: "Sequence[Any]", environ: "Mapping[Any, Any] | None", method: str) -> tuple[Spawn, dict[str, str]]:
    """Begin a child's span and build its environment. `environ` is what the caller asked for; None inherits."""
    words = [os.fsdecode(word) for word in argv]
    child_environ = environment(environ)
    span = None if commands.is_helper(words) else claimed_spawn()
    if span is None:
        name, arguments = programs.describe(words)
        program = os.path.basename(arguments[0]) if arguments else name
        span = Spawn(name, method, {names.EXECUTABLE_NAME: program, names.COMMAND_ARGS: arguments})
        if len(pipe := programs.piped(words)) > 1:
            span.attributes[names.PIPE_OF] = pipe
        if not commands.is_helper(words):
            span.begin()
    add_context(child_environ, span if span.recording else None)
    if commands.is_resource_tracker(words):
        # Unlike a fork server, it never runs the job's code.
        child_environ["JOBTRACE"] = "0"
    for program, _, launcher in table.LAUNCHERS if span.recording else ():
        if program == span.attributes.get(names.EXECUTABLE_NAME) and (module := guarded(load)(launcher)) is not None:
            guarded(module.on_launch)(span, words, child_environ)
    return span, child_environ


def add_context(environ: dict[str, str], span: OpenSpan | None) -> None:
    """Make `environ` continue `span`'s run or, with no span, no run at all."""
    settings = runtime.settings
    if settings is None:
        return
    for name, value in settings_for_children().items():
        # An inherited folder may be relative to where this process started, so only a changed one is kept.
        if not environ.get(name) or (name == "JOBTRACE_DIR" and environ[name] == settings.given_folder):
            environ[name] = value
    if runtime.warning_mark:
        environ["_JOBTRACE_WARNING_MARK"] = runtime.warning_mark
    given = environ.get("TRACEPARENT", "")
    chosen_by_caller = given and given != settings.given_traceparent
    if chosen_by_caller and not (span is not None and span.journal.trace_id in given):
        return
    for name in ("TRACEPARENT", "_JOBTRACE_RUN_NAME", "_JOBTRACE_EXEC", "_JOBTRACE_CLOCK"):
        environ.pop(name, None)
    if span is not None:
        for name, value in context_of(span).items():
            environ.setdefault(name, value)
        environ["_JOBTRACE_CLOCK"] = placement.clock_for_children()
        if settings.started_as_service:
            environ.pop("JOBTRACE_SERVICE", None)
    elif settings.service:
        environ.setdefault("JOBTRACE_SERVICE", "1")


def environment(asked: "Mapping[Any, Any] | None") -> dict[str, str]:
    """A private copy of the environment that a caller asked for. None means this process's own."""
    if asked is None:
        return _process_environment()
    return {os.fsdecode(name): os.fsdecode(value) for name, value in asked.items()}


def after_changing_environment(new: dict[str, str], function: "Callable[[], object]") -> "Any":
    """A preexec_fn may change the environment that the child inherits, so ours must get there the same way."""
    old = environment(None)

    def preexec() -> object:
        for name in old.keys() - new.keys():
            os.unsetenv(name)
        for name, value in new.items() - old.items():
            os.putenv(name, value)
        return function()

    return preexec


def parse_entries(entries: "Sequence[bytes]") -> dict[str, str]:
    return dict([entry.partition("=")[::2] for entry in _recoded(entries, os.fsdecode, b"\0")])


def as_entries(environ: dict[str, str]) -> list[bytes]:
    return _recoded([f"{name}={value}" for name, value in environ.items()], os.fsencode, "\0")


def _recoded(texts: "Sequence[Any]", recode: "Callable[[Any], Any]", null: "Any") -> "list[Any]":
    """In one call, unless a text holds a null. That one must stay whole, for the system to refuse."""
    pieces: list[Any] = recode(null.join(texts)).split(recode(null))
    return pieces if len(pieces) == len(texts) else [recode(text) for text in texts]


_c_environ: "Any" = None


def _process_environment() -> dict[str, str]:
    """What a child would inherit. os.environ misses what os.putenv and C libraries have set."""
    global _c_environ
    if _c_environ is None:
        _c_environ = _find_c_environ() or False
    if _c_environ is False:
        return dict(os.environ)
    strings = _c_environ[0]
    entries: list[bytes] = []
    while strings and (entry := strings[len(entries)]) is not None:
        entries.append(entry)
    return parse_entries(entries)


def _find_c_environ() -> "Any":
    """A pointer to C's `environ`, made without the ctypes package, which takes several milliseconds to import."""
    try:
        ctypes: Any = __import__("_ctypes")
        string = type("string", (ctypes._SimpleCData,), {"_type_": "z"})
        strings = type("strings", (ctypes._Pointer,), {"_type_": string})
        array: Any = type("array", (ctypes.Array,), {"_type_": strings, "_length_": 1})
        return array.from_address(ctypes.dlsym(ctypes.dlopen(None, os.RTLD_NOW), "environ"))
    except Exception:
        return None
