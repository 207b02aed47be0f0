"""Tells from a thread's stack where it is and what it may be waiting for. Only names and line numbers are kept."""

from jobtrace.core import names
from jobtrace.record.compat import handled_errors
from jobtrace.record.compat.event_loops import EventLoop
from jobtrace.record.probes.sites import GENERATED, LIBRARY, OURS, STANDARD, USER, Site, site_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import FrameType
    from typing import Any

_DEEPEST = 150
_MAX_CALLERS = 6
_MAX_COMPARED = 32
_CALLS_OF_ITSELF = 5
_TAKE_A_TIMEOUT = (("threading", "wait"), ("queue", "get"))
_LONGEST_TIMEOUT_S = 1e9


def origin_of(frame: "FrameType | None") -> dict[str, object]:
    """Attributes for the job's own lines on a stack, innermost first and one a function, and the call beneath."""
    found: list[Site] = []
    call = ""
    for _ in range(_DEEPEST):
        if frame is None or len(found) >= _MAX_CALLERS:
            break
        site, own, frame = site_of(frame), frame, frame.f_back
        if site.origin == USER and (not found or site.function != found[-1].function):
            found.append(site)
        elif site.runs_loop or site.is_bottom:
            if site.runs_loop and not found:
                found, call = _gathering(site.runs_loop(own), own), ""
            break
        elif site.origin in (STANDARD, LIBRARY) and not found and not site.only_wraps:
            call = site.as_call
    lines = [site.label for site in found]
    return {names.CODE_CALLERS: lines, **({names.CODE_CALL: call} if call else {})} if lines else {}


def _gathering(loop: EventLoop, frame: "FrameType | None") -> list[Site]:
    """A library's coroutine may be a task by itself, as in gather(session.get(url)). The main task's line awaits it."""
    task = None
    while frame is not None and task is None:
        task, frame = loop.main_task(frame), frame.f_back
    sites = list(map(site_of, loop.frames_of(task, follow_tasks=False)))[::-1]
    return [site for site in sites if site.origin == USER][:_MAX_CALLERS] if sites and sites[0].origin == USER else []


def _awaited_by(loop: EventLoop, task: object) -> list[Site]:
    """Where a task awaits, outermost first. If that is for a signal, where most of those that could give it do."""
    own = list(map(site_of, loop.frames_of(task)))
    if not own or not loop.is_signal(own[-1].module, own[-1].name) or any(site.name == "wait_for" for site in own):
        return own
    # Another producer makes no room in a queue.
    alike = [site.function for site in own if site.origin == USER][-1:] if own[-1].name == "put" else []
    return list(map(site_of, loop.frames_of(_usual_task(loop, alike)))) or own


def _usual_task(loop: EventLoop, passed_over: "Sequence[str]" = ()) -> object:
    """One of the tasks at the job's line where most of them await anything but a signal."""
    found: dict[Site, list[object]] = {}
    for task in loop.tasks()[:_MAX_COMPARED]:
        sites = list(map(site_of, loop.frames_of(task)))
        lines = [site for site in sites if site.origin == USER]
        is_at_work = bool(lines) and not loop.is_signal(sites[-1].module, sites[-1].name)
        if is_at_work and not any(line.function in passed_over for line in lines):
            found.setdefault(lines[-1], []).append(task)
    # A heartbeat sleeps too, so where two places have as many tasks, nothing is known.
    most = max(map(len, found.values()), default=0)
    commonest = [tasks[0] for tasks in found.values() if len(tasks) == most]
    return commonest[0] if len(commonest) == 1 else None


class Glimpse:
    """It keeps no frame, because frames keep the job's objects alive."""

    # Whether a frame of the job's own, or failing that of a library, is the place.
    in_job = in_traced_call = in_coroutine = is_limiter = is_loop_idle = False
    # Whether a pool's own code is on the stack, with none of the job's above it.
    is_pools_own = False
    # Whether the job's line is awaiting a library's coroutine, such as a client's request.
    is_awaiting = False
    # Whether a traced call runs the job's line, as it may a generator of rows.
    is_called_back = False
    # Whether a traced call is itself waiting for a file on a server.
    waits_for_a_mount = False
    awaited = ""
    awaited_thread = 0
    timeout_s = 0.0
    # The library's function that the job's line called.
    _entry: Site | None = None
    # The loop's callbacks that are ready, the seconds that it is late, and its other tasks. See `event_loops`.
    held_up = (0, 0.0, 0, 0)
    callers: tuple[Site, ...] = ()
    # The library's frames under the job's line, innermost first.
    beneath: "Sequence[Site]" = ()
    is_recursive = False
    # If the innermost function has done nothing yet, the job's line that has just called it.
    just_left: Site | None = None
    # Whether the task that an idle loop's place comes from is in a call with a span of its own.
    awaits_a_call = False
    # Whether an event loop runs the job's line.
    in_event_loop = False
    # An idle loop, for whoever made this to take at once, and whether the task of its place awaits a socket.
    loop: EventLoop | None = None
    awaits_a_socket = False
    # What the task that an idle loop's place comes from has caught. See `handled_errors`.
    tasks_error = "", "", ""

    def __init__(self, frame: "FrameType") -> None:
        self.top = self.place = site_of(frame)
        if self.top.instruction.is_arrival and frame.f_back is not None and site_of(frame.f_back).origin == USER:
            self.just_left = site_of(frame.f_back)
        above = self._find_place(frame)
        if above is not None:
            self._look_above(above)

    def _find_place(self, top: "FrameType") -> "FrameType | None":
        """The innermost frame of the job's own, and on the way what the standard library is doing for it."""
        frame: FrameType | None = top
        library = None
        beneath: list[Site] = []
        for depth in range(_DEEPEST):
            if frame is None:
                break
            site = site_of(frame)
            # A callback may use a selector of its own, further down.
            if site.runs_loop and self.top.module.startswith(site.runs_loop.idles_in) and (depth < 2 or not library):
                self._follow_tasks(site.runs_loop(frame), frame)
                return None
            self.is_pools_own |= site.awaited == "pool"
            if site.origin == USER:
                self.place, self.in_job, self.is_awaiting = site, True, self.in_coroutine
                self.in_coroutine |= site.is_async
                self.is_pools_own, self.beneath = False, beneath
                self.is_limiter = self.is_limiter and site.holds_what_it_acquires
                return frame
            if site.origin == OURS:
                self.in_traced_call |= site.marker == "call" and not site.is_async
            elif site.origin != GENERATED:
                beneath.append(site)
                self.in_coroutine |= site.is_async
                self._entry = self._entry if site.only_wraps and self._entry else site
            if site.origin == LIBRARY:
                library = library or site
                if site.name == "<module>" and site.module != "__main__":
                    # The job only asked for the import. What takes the time is the library's own top level.
                    library = site
                    break
            elif site.is_bottom:
                break
            if site.awaited and (library is None or self.awaited):
                self._note_awaited(frame, site)
            frame = frame.f_back
        if library is not None:
            self.place, self.in_job = library, True
        elif self.in_traced_call and self.top.origin == OURS and beneath:
            # A pool may run a traced call directly, as in to_thread(cursor.execute, ...).
            self.place = beneath[0]
        self._entry = None
        return None

    def _note_awaited(self, frame: "FrameType", site: Site) -> None:
        self.awaited = site.awaited
        if site.module == "threading" and site.name == "acquire":
            # A semaphore guards something if whoever takes it gives it back. Otherwise it is a signal.
            self.is_limiter = True
        elif site.module == "threading" and site.name == "join":
            self.awaited = "thread"
            self.awaited_thread = getattr(frame.f_locals.get("self"), "_native_id", 0) or 0
        elif (site.module, site.name) in _TAKE_A_TIMEOUT:
            given: Any = frame.f_locals.get("timeout")
            self.timeout_s = float(given) if type(given) in (int, float) and 0 < given < _LONGEST_TIMEOUT_S else 0.0

    def _look_above(self, frame: "FrameType") -> None:
        callers: list[Site] = []
        code, repeats = frame.f_code, 0
        # An event loop above the program's top level, as a notebook's kernel has, runs none of the job's tasks.
        is_in_the_job = not site_of(frame).is_top_level
        for _ in range(_DEEPEST // 5):
            if (above := frame.f_back) is None:
                break
            frame, site = above, site_of(above)
            repeats += above.f_code is code
            is_in_the_job &= not site.is_top_level
            self.in_coroutine |= site.is_async and is_in_the_job
            self.is_called_back |= site.marker == "call" and not site.is_async
            if (
                site.origin == USER
                and len(callers) < _MAX_CALLERS
                and site.function != (callers or [self.place])[-1].function
            ):
                callers.append(site)
            elif site.runs_loop or site.is_bottom:
                if site.runs_loop and is_in_the_job:
                    self.in_event_loop, self.held_up = True, site.runs_loop(frame).held_up()
                break
        self.callers, self.is_recursive = tuple(callers), repeats >= _CALLS_OF_ITSELF

    def _follow_tasks(self, loop: EventLoop, frame: "FrameType | None") -> None:
        self.is_loop_idle, self.awaited, self._entry, self.loop = True, "task", None, loop
        task = None
        while frame is not None and site_of(frame).origin != USER:
            task, frame = loop.main_task(frame) if task is None else task, frame.f_back
        if task is None:
            task = _usual_task(loop)
        for site in _awaited_by(loop, task):
            self.top = site
            self.awaits_a_call |= site.marker == "call"
            if site.origin == USER:
                self.place, self.in_job, self._entry = site, True, None
            elif site.origin in (STANDARD, LIBRARY):
                self._entry = self._entry or site
        self.awaits_a_socket = self.top.module.startswith(loop.sockets)
        if self.top.name == "sleep":
            self.tasks_error = handled_errors.described(loop.handled_in(task))
        if frame is not None and not self.in_job:
            self.place, self.in_job = site_of(frame), True

    @property
    def is_during_calls(self) -> bool:
        """Whether the job's own code runs here while a call's span may be open."""
        return self.is_called_back or (self.in_event_loop and not self.is_awaiting)

    @property
    def origin(self) -> dict[str, object]:
        """As `origin_of` gives it."""
        return {names.CODE_CALLERS: [site.label for site in (self.place, *self.callers)], names.CODE_CALL: self.call}

    @property
    def call(self) -> str:
        """What the place's line has called."""
        if self._entry is not None:
            return self._entry.as_call
        return self.place.instruction.callee
