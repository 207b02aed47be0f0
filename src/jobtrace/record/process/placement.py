"""Opens journals, and places a process's span in its run. All that a brief process needs of the recorder."""

import sys
from _thread import get_ident

from jobtrace import __version__
from jobtrace.core import startup_names as names
from jobtrace.record import system
from jobtrace.record.compat.real import create_empty, os, read_part, time
from jobtrace.record.journal.writer import Journal, encode, quote
from jobtrace.record.redaction.commands import python_target
from jobtrace.record.runtime import load, now, runtime, warn
from jobtrace.record.settings import CONTEXT_VARIABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from jobtrace.record.settings import Settings

_MAY_HAVE_MOVED_NS = 300_000_000
_LONG_IDLE_NS = 500_000_000
_SWEEP_EVERY_NS = 3600e9

_host: "system.Host | None" = None


def host() -> system.Host:
    global _host
    if _host is None:
        _host = system.Host()
    return _host


def forget_host() -> None:
    global _host
    _host = None


def parse_traceparent(text: str) -> "tuple[str, str] | None":
    """The trace id and span id in a W3C traceparent, or None if it is malformed."""
    fields = text.strip().lower().split("-", 4)
    if tuple(map(len, fields[:4])) != (2, 32, 16, 2) or "".join(fields[:4]).strip("0123456789abcdef"):
        return None
    version, trace_id, span_id = fields[:3]
    # Only a later version may have further fields.
    if version == "ff" or (version == "00" and len(fields) > 4) or not trace_id.strip("0") or not span_id.strip("0"):
        return None
    return trace_id, span_id


def open_journal(trace_id: str, parent_id: str, context: "Mapping[str, str]", name: str) -> Journal:
    """Start this process's journal in a run. `name` names the run unless `context` does."""
    settings = runtime.settings
    assert settings is not None
    run_name = context.get("_JOBTRACE_RUN_NAME") or name
    header = {
        "writer": {"pid": os.getpid(), "start_ticks": host().start_ticks, "pid_space": host().pid_space},
        "resource": _resource(settings, run_name),
        "keeps": True,
    }
    # The name lets a parent find its child's journal without listing the folder.
    journal = Journal(settings.folder, trace_id, f"{parent_id or 'root'}-{os.getpid()}", header)
    if journal.path and not runtime.warning_mark:
        runtime.warning_mark = f"{os.path.dirname(journal.path)}/warned-{journal.next_id():x}.mark"
    for key in CONTEXT_VARIABLES[1:]:
        if context.get(key):
            journal.carried[key] = context[key]
    journal.carried["_JOBTRACE_RUN_NAME"] = run_name
    if settings.outbox and journal.path:
        from jobtrace.record.journal import outbox

        outbox.announce(settings, journal.path)
    return journal


def _resource(settings: "Settings", run_name: str) -> "dict[str, object]":
    resource: dict[str, object] = {
        names.SERVICE_NAME: run_name,
        names.HOST_NAME: host().name,
        names.PID: os.getpid(),
        names.PYTHON_VERSION: sys.version.partition(" ")[0],
        "process.runtime.name": sys.implementation.name,
        "os.type": sys.platform,
        "telemetry.distro.name": "jobtrace",
        "telemetry.distro.version": __version__,
        names.CPU_COUNT: len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1,
        **host().cgroup.limits,
        **settings.resource,
    }
    if host().cgroup.are_parents_hidden:
        resource[names.PARENTS_HIDDEN] = True
    given = settings.resource_attributes()
    if given:
        from jobtrace.record.redaction.text import clean_attributes

        resource.update(clean_attributes(given))
    if settings.environ.get("OTEL_SERVICE_NAME"):
        resource[names.SERVICE_NAME] = settings.environ["OTEL_SERVICE_NAME"]
    return resource


def take_place(name: str, context: "Mapping[str, str]", run_id: str) -> "tuple[Journal, str, dict[str, object]]":
    """Open a journal under the context's parent, else in `run_id`'s run, else in a new run.

    Also returns the parent's id, and the attributes that the first span gains by its place.
    """
    given = context.get("TRACEPARENT", "").strip()
    parent = parse_traceparent(given) if given else None
    if given and parent is None:
        warn("ignoring TRACEPARENT: it must look like 00-<32 hex digits>-<16 hex digits>-01")
    gained: dict[str, object] = {}
    if parent is None:
        context = {"BAGGAGE": context.get("BAGGAGE", "")}
    if parent is None and run_id:
        from jobtrace.core import ids

        trace_id = ids.trace_id_of_run(run_id)
        parent = trace_id, ids.implied_root_id(trace_id)
        gained[names.RUN_ID] = name = run_id
    elif parent is None or not context.get("_JOBTRACE_RUN_NAME"):
        # A parent that another tracer made, such as a CI system's, leaves this span the top of jobtrace's run.
        gained[names.ROOT] = True
    trace_id, parent_id = parent or (os.urandom(16).hex(), "")
    journal = open_journal(trace_id, parent_id, context, name)
    if run_id and names.ROOT in gained:
        gained[names.RUN_ID] = run_id
        journal.mark_alias(run_id)
    return journal, parent_id, gained


class OpenProcess:
    """Writes the start of this process's span, and keeps what is needed to end it."""

    def __init__(
        self,
        name: str,
        attributes: "dict[str, object]",
        context: "Mapping[str, str]",
        run_id: str,
        from_birth: bool,
        at_startup: bool = False,
    ) -> None:
        self.pid, self.ident = os.getpid(), get_ident()
        cpu, wait = self.counters = system.thread_counters()
        self.start, self._cpu_before = now(), 0
        if from_birth:
            self.start -= system.age_ns(host().start_ticks, cpu + max(wait, 0))
            self.counters = (0, min(wait, 0))
            # The process is older than this program if it came by exec from a traced one.
            handover = os.environ.get("_JOBTRACE_EXEC", "").split(":")
            if len(handover) == 4 and handover[0] == str(self.pid) and all(map(str.isdecimal, handover)):
                self.start, self.counters = int(handover[1]), (int(handover[2]), int(handover[3]))
                self._cpu_before = self.counters[0]
        if at_startup and (idle := now() - self.start - cpu - wait + sum(self.counters)) > _LONG_IDLE_NS:
            from jobtrace.record.process.shell_time import idle_before_python

            if earlier := idle_before_python(idle):
                self.start += earlier
                attributes = {**attributes, names.AFTER_SHELL: True}
        self.throttling = host().cgroup.throttling()
        self.journal, self.parent_id, gained = take_place(name, context, run_id)
        self.name = name
        self.attributes = {names.ROLE: names.PROCESS, names.PID: self.pid, **attributes, **gained}
        self.id = f"{self.journal.next_id():x}"
        self.journal.write(self._start_record(self.id, self.parent_id, name, encode(self.attributes)))

    def _start_record(self, span_id: str, parent_id: str, name: str, attributes: str) -> str:
        return f'["start","{span_id}","{parent_id}",{self.start},{quote(name)},1,{attributes},{host().thread}]'

    def _end_record(self, span_id: str, counters: "tuple[int, int]", attributes: "dict[str, object]") -> str:
        moment = now()
        used = system.cpu_figures(self.counters, counters, moment - self.start)
        return f'["end","{span_id}",{moment},{encode({**used, **attributes})},null]'

    def record_time_so_far(self, name: str, is_startup: bool = True) -> None:
        span_id = f"{self.journal.next_id():x}"
        start = self._start_record(
            span_id, self.id, name, encode({names.CATEGORY: names.STARTUP} if is_startup else {})
        )
        self.journal.write(f"{start}\n{self._end_record(span_id, system.thread_counters(), {})}")

    def cpu_seconds(self) -> float:
        return (time.process_time_ns() - self._cpu_before) / 1e9

    def totals(self) -> "dict[str, object]":
        cgroup, before = host().cgroup, self.throttling
        totals: dict[str, object] = {names.PROCESS_CPU_S: self.cpu_seconds()}
        if now() - self.start > _MAY_HAVE_MOVED_NS:
            # A running process can be moved to another cgroup, and a pod can be resized.
            latest = system.Cgroup(system.read("/proc/self/cgroup"))
            if latest.limits and latest.limits != cgroup.limits:
                totals.update(latest.limits)
                cgroup, before = latest, before if latest.cpu_folder == cgroup.cpu_folder else (0, 0, 0)
        return {**totals, **cgroup.throttling_since(before)}

    def close(self) -> None:
        totals, counters = self.totals(), system.thread_counters()
        self.journal.write(self._end_record(self.id, counters, totals))
        self.journal.close(*counters)


def clock_for_children() -> str:
    return f"{runtime.epoch} {host().pid_space}"


def may_have_raised_system_exit() -> bool:
    """For a main program whose frame was never seen, as it imported nothing."""
    main = getattr(sys.modules.get("__main__"), "__dict__", {})
    kind, target, _ = python_target(sys.orig_argv)
    if kind == "-c":
        return "raise SystemExit" in target
    # Older interpreters take a script's __file__ away again, unless SystemExit ends it. Newer ones leave no sign.
    if kind != "file" or sys.version_info < (3, 13):
        return "__file__" in main and main.get("__spec__") is None
    try:
        return os.path.isfile(target) and b"raise SystemExit" in read_part(target, 1 << 16)
    except OSError:
        return False


def sweep_if_due(settings: "Settings") -> None:
    stamp = f"{settings.folder}/swept"
    try:
        try:
            if abs(now() - os.lstat(stamp).st_mtime_ns) < _SWEEP_EVERY_NS:
                return
            os.utime(stamp, follow_symlinks=False)
        except FileNotFoundError:
            create_empty(stamp)
            return
    except OSError:
        return
    if (retention := load("jobtrace.record.journal.retention")) is not None:
        retention.sweep_briefly(settings)
