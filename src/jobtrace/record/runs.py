"""Starts runs, joins runs that others started, and hands the context on."""

import os
import sys

from jobtrace import __version__
from jobtrace import conventions as names
from jobtrace.record import system
from jobtrace.record.journal import Journal
from jobtrace.record.runtime import runtime, warn
from jobtrace.record.settings import CONTEXT_VARIABLES
from jobtrace.record.spans import Span, current_span, elsewhere

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from jobtrace.record.settings import Settings

_EXPORTER_VARIABLES = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
    "_JOBTRACE_SHIPPER",
)


class Host:
    """Facts about this process's surroundings, read once."""

    def __init__(self) -> None:
        self.cgroup = system.Cgroup(system.read("/proc/self/cgroup"))
        self.pid_space = system.pid_space()
        self.start_ticks = system.start_ticks("self")
        self.name = os.uname().nodename


_host: Host | None = None


def host() -> Host:
    global _host
    if _host is None:
        _host = Host()
    return _host


def forget_host() -> None:
    global _host
    _host = None


def parse_traceparent(text: str) -> tuple[str, str] | None:
    """The trace id and span id in a W3C traceparent, or None if it is malformed."""
    version, _, rest = text.strip().lower().partition("-")
    trace_id, span_id, flags, *more = [*rest.split("-", 3), "", ""][: max(3, rest.count("-") + 1)]
    if (len(version), len(trace_id), len(span_id), len(flags)) != (2, 32, 16, 2):
        return None
    if (version + trace_id + span_id + flags).strip("0123456789abcdef") or version == "ff":
        return None
    if not trace_id.strip("0") or not span_id.strip("0") or (more and version == "00"):
        return None
    return trace_id, span_id


def traceparent(span: Span) -> str:
    return f"00-{span.journal.trace_id}-{span.written_id()}-01"


def context_of(span: Span | None) -> dict[str, str]:
    """The variables that make `span` another process's parent. It never folds afterwards."""
    if span is None or not hasattr(span, "journal"):
        return {}
    return {**span.journal.carried, "TRACEPARENT": traceparent(span)}


def settings_for_children() -> dict[str, str]:
    """The variables that make another process record as this one does. They hold no credentials."""
    settings = runtime.settings
    if settings is None:
        return {}
    return {**settings.for_children, "_JOBTRACE_WARNED": "1"} if runtime.warned else dict(settings.for_children)


def connect_shipper(settings: "Settings") -> None:
    if any(settings.environ.get(name) for name in _EXPORTER_VARIABLES):
        from jobtrace.record import shipping

        shipping.connect(settings, host().pid_space)


def open_journal(trace_id: str, parent_id: str, context: "Mapping[str, str]", name: str) -> Journal:
    """Start this process's journal in a run. `name` names the run unless `context` does."""
    settings = runtime.settings
    assert settings is not None
    run_name = context.get("_JOBTRACE_RUN_NAME") or name
    header = {
        "writer": {"pid": os.getpid(), "start_ticks": host().start_ticks, "pid_space": host().pid_space},
        "resource": _resource(settings, run_name),
    }
    # The name lets a parent find its child's journal without listing the folder.
    journal = Journal(settings.folder, trace_id, f"{parent_id or 'root'}-{os.getpid()}", header)
    journal.carried = {key: context[key] for key in CONTEXT_VARIABLES[1:] if context.get(key)}
    journal.carried["_JOBTRACE_RUN_NAME"] = run_name
    if settings.outbox and journal.path:
        from jobtrace.record import shipping

        shipping.announce(settings, journal.path)
    return journal


def _resource(settings: "Settings", run_name: str) -> dict[str, object]:
    environ = settings.environ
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
    given = settings.resource_attributes()
    if given:
        from jobtrace.record.redact import clean_attributes

        resource.update(clean_attributes(given))
    if environ.get("OTEL_SERVICE_NAME"):
        resource[names.SERVICE_NAME] = environ["OTEL_SERVICE_NAME"]
    return resource


def begin_in_context(span: Span, context: "Mapping[str, str]", run_id: str, start: int = 0) -> Span:
    """Begin `span` in a new journal: under the context's parent, else in `run_id`'s run, else as a new run's root."""
    given = context.get("TRACEPARENT", "").strip()
    parent = parse_traceparent(given)
    if given and parent is None:
        warn("ignoring TRACEPARENT: it must look like 00-<32 hex digits>-<16 hex digits>-01; this is a new trace")
    extra: dict[str, object] = {}
    name = span.name
    if parent is None:
        context = {"BAGGAGE": context.get("BAGGAGE", "")}
    if parent is None and run_id:
        from jobtrace import ids

        trace_id = ids.trace_id_of_run(run_id)
        parent = trace_id, ids.implied_root_id(trace_id)
        extra[names.RUN_ID] = name = run_id
    elif parent is None or not context.get("_JOBTRACE_RUN_NAME"):
        # A parent that another tracer made, such as a CI system's, leaves this span the top of jobtrace's run.
        extra[names.ROOT] = True
    trace_id, parent_id = parent or (os.urandom(16).hex(), "")
    journal = open_journal(trace_id, parent_id, context, name)
    span.attributes = {**span.attributes, **extra}
    span.begin_as(journal, f"{journal.next_id():x}", parent_id, start)
    if run_id and names.ROOT in extra:
        add_alias(span, run_id)
    return span


class Run(Span):
    """The root of a new trace, with a journal of its own that closes when it ends.

    With a run id, the trace's and the root's ids are hashed from it, so other processes can join knowing only that.
    """

    def __init__(self, name: str, run_id: str = "", attributes: dict[str, object] | None = None) -> None:
        super().__init__(name, {names.ROLE: names.RUN, names.ROOT: True, **(attributes or {})})
        self._run_id = run_id

    def begin(self, parent: Span | None = None, start: int = 0) -> "Run":
        if runtime.settings is None:
            return self
        from jobtrace import ids
        from jobtrace.record import process

        trace_id = ids.trace_id_of_run(self._run_id) if self._run_id else os.urandom(16).hex()
        root_id, parent_id = ids.implied_root_id(trace_id), ""
        process.before_new_run()
        journal = open_journal(trace_id, "", {}, self.name)
        if self._run_id:
            self.attributes[names.RUN_ID] = self._run_id
            if not _claim(journal, "root"):
                # The run id has been used before. Its root can't be written twice, so this attempt goes under it.
                root_id, parent_id = f"{journal.next_id():x}", root_id
                del self.attributes[names.ROOT]
        self._throttling = host().cgroup.throttling()
        self.begin_as(journal, root_id, parent_id, start)
        origin = parent or current_span()
        if origin is not None:
            self.link(origin.journal.trace_id, origin.written_id(), {names.LINK_TYPE: names.ORIGIN})
        return self

    def end(self, at: int = 0) -> None:
        if self.recording:
            for key, value in host().cgroup.throttling_since(self._throttling).items():
                self.set(key, value)
            super().end(at)
            self.journal.close()


class Joined:
    """This process's part in a run that it didn't start in: a service's hook, or a pool worker's task.

    `parent` is the span to put work under; None when tracing is off or the context is malformed.
    """

    def __init__(self, context: "Mapping[str, str]") -> None:
        self.parent: Span | None = None
        self._opened: Journal | None = None
        ids = parse_traceparent(context.get("TRACEPARENT", ""))
        if ids is None or runtime.settings is None:
            return
        base = runtime.base
        if base is not None and base.journal.trace_id == ids[0]:
            journal = base.journal
        else:
            from jobtrace.record import process

            process.before_new_run()
            journal = self._opened = open_journal(*ids, context, "job")
        self.parent = elsewhere(journal, ids[1])

    def close(self) -> None:
        if self.parent is not None:
            self.parent.close_folds()
        if self._opened is not None:
            self._opened.close()


def context_of_run(run_id: str, name: str = "") -> dict[str, str]:
    """The context of the root that `run_id` implies."""
    from jobtrace import ids

    trace_id = ids.trace_id_of_run(run_id)
    return {"TRACEPARENT": f"00-{trace_id}-{ids.implied_root_id(trace_id)}-01", "_JOBTRACE_RUN_NAME": name or run_id}


def add_alias(span: Span, run_id: str) -> None:
    """Let commands find `span`'s trace by a run id that it wasn't hashed from."""
    from jobtrace import ids

    if span.recording:
        span.note({names.RUN_ID: run_id})
        _claim(span.journal, f"alias-{ids.trace_id_of_run(run_id)}")


def _claim(journal: Journal, name: str) -> bool:
    """Leave an empty file in the run's folder. False if it was there already."""
    try:
        if journal.path:
            path = os.path.join(os.path.dirname(journal.path), f"{name}.mark")
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
