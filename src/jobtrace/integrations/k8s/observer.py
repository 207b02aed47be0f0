"""One list-and-watch per kind, feeding a tracker. Used inside a submitter and by `jobtrace k8s watch`."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.instrument import OpenSpan, guarded
from jobtrace.instrument.internals import Journal, active_span, elsewhere, runtime, time
from jobtrace.integrations.k8s.informer import ApiFailure, Collection, Raw, follow
from jobtrace.integrations.k8s.timeline.tracker import KINDS, Timeline, Tracker

WHAT_IS_LOST = {
    "jobs": "when Jobs ended",
    "pods": "the phases of pods",
    "events": "image pulls and the scheduler's reasons",
}
_BATCH = 500


class _Nowhere(Journal):
    """Drops every record. A process that is started under one of its spans, as to renew a token, joins `parent`."""

    def __init__(self, parent: OpenSpan) -> None:
        super().__init__("", parent.journal.trace_id, "", {})
        self.carried = parent.journal.carried
        self.next_id = partial(int, parent.id, 16)

    def _create(self, run_folder: str, name: str) -> None:
        """It has no file, and isn't among the process's journals."""


def in_background(function: Callable[[], None]) -> None:
    """A thread that the program can't see in `threading`, that exit doesn't wait for, and that leaves no spans."""
    cover = None
    if runtime.base is not None:
        cover = elsewhere(_Nowhere(runtime.base), runtime.base.id)
        # So that requests don't even begin a span.
        cover.attributes = {names.CATEGORY: names.K8S_API}

    @guarded
    def run() -> None:
        active_span.set(cover)
        function()

    # A thread inherits the mask, so signals keep going to the program's own threads.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        _thread.start_new_thread(run, ())
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def collection(api_client: Any, kind: str, namespace: str, selector: str) -> Collection:
    """Events have no labels to select by."""
    selectors = {"labelSelector": selector} if selector and kind != "events" else {}
    return Collection(api_client, kind, namespace, selectors)


class Observer:
    def __init__(
        self, api_client: Any, namespace: str, selector: str, tracker: Tracker, report: Callable[[str], object]
    ) -> None:
        self.tracker = tracker
        self.lock = threading.RLock()
        self.namespace = namespace
        # The latest failure of each kind that isn't being followed now.
        self.failures: dict[str, ApiFailure] = {}
        # The UIDs in each kind's first list.
        self.first_listed: dict[str, set[str]] = {}
        # The latest failure other than a refusal, for whoever wants to tell of it.
        self.outage: ApiFailure | None = None
        self._report = report
        self._reported: set[tuple[str, int]] = set()
        self._stop = threading.Event()
        self._collections = [collection(api_client, kind, namespace, selector) for kind in KINDS]

    def start(self) -> None:
        for each in self._collections:
            handlers = (partial(handler, each.kind) for handler in (self._on_list, self.see, self._on_failure))
            in_background(partial(follow, each, self._stop, *handlers))

    def stop(self) -> None:
        self._stop.set()
        for each in self._collections:
            each.interrupt()

    @property
    def has_caught_up(self) -> bool:
        return all(kind in self.first_listed or kind in self.failures for kind in KINDS)

    def see(self, kind: str, raw: Raw, deleted: bool = False) -> None:
        try:
            with self.lock:
                self.tracker.see(kind, raw, time.time_ns(), deleted)
        except JobtraceError as error:
            self._report_once(kind, -1, f"skipped one of the {kind} in {scope(self.namespace)}: {error}")

    def _on_list(self, kind: str, objects: Iterator[Raw]) -> None:
        began, uids = time.time_ns(), set()
        for raw in objects:
            self.see(kind, raw)
            if kind != "events":
                uids.add(raw.get("metadata", {}).get("uid"))
        with self.lock:
            self.tracker.listed(kind, uids, began, time.time_ns())
            self.tracker.expects_pods |= kind == "pods"
            self.first_listed.setdefault(kind, uids)
            self.failures.pop(kind, None)

    def _on_failure(self, kind: str, failure: ApiFailure) -> None:
        with self.lock:
            self.failures[kind] = failure
            if failure.status != 403:
                self.outage = failure
            elif kind == "pods":
                self.tracker.expects_pods = False

    def _refused(self) -> list[str]:
        with self.lock:
            return [kind for kind in KINDS if kind in self.failures and self.failures[kind].status == 403]

    @property
    def sees_the_present(self) -> bool:
        """Whether having heard no more of a Job or a pod means that no more has happened to it."""
        return {"jobs", "pods"} <= self.first_listed.keys() - self._refused()

    def report_refusals(self) -> None:
        """One line for all the kinds that RBAC refuses."""
        refused = self._refused()
        if refused and self.has_caught_up:
            self._report_once(" ".join(refused), 403, refusal(refused, self.namespace, "list and watch"))

    def _report_once(self, kind: str, status: int, message: str) -> None:
        if (kind, status) not in self._reported:
            self._reported.add((kind, status))
            self._report(message)

    def due(self) -> list[Timeline]:
        """At most a batch, so that the watches are not held up and memory stays flat."""
        self.report_refusals()
        with self.lock:
            return list(islice(self.tracker.due(time.time_ns()), _BATCH)) if self.has_caught_up else []


def scope(namespace: str) -> str:
    return f"namespace {namespace}" if namespace else "all namespaces"


def refusal(kinds: list[str], namespace: str, verbs: str) -> str:
    lost = "; ".join(WHAT_IS_LOST[kind] for kind in kinds)
    return f"not allowed to {verbs} {', '.join(kinds)} in {scope(namespace)}, so timelines may lack {lost}"
