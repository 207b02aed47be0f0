"""The shipper's life: a pass over the outbox every few seconds, and at once when a job waits for one."""

import contextlib
import math
import os
import select
import signal
import time
from pathlib import Path
from weakref import WeakValueDictionary

from jobtrace.core.model import JobtraceError, Span
from jobtrace.ship import verdicts
from jobtrace.ship.backlog import Backlog
from jobtrace.ship.outbox import Outbox
from jobtrace.ship.sender import Sender
from jobtrace.store.adoption import Adoptions

# A young run is the one that somebody is looking for. Later passes come as seldom as the SDK's own, since a request
# costs more CPU than the few spans in it.
_FIRST_PASSES_EVERY_S = 2.0
_LATER_PASSES_EVERY_S = 5.0
_YOUNG_S = 10.0
# A job wakes the shipper with a signal. Looking as well covers a job that couldn't.
_LOOK_EVERY_S = 0.5
# Long enough for the next command of a script to find the shipper running.
_LINGER_S = 3.0
_GIVE_UP_S = 60.0
_GRACE_AFTER_SIGTERM_S = 5.0
# A waiting job is told of a failure after this many attempts, or when the collector asks for a longer pause.
_ATTEMPTS_PER_FLUSH = 4
_PAUSE_WORTH_WAITING_S = 1.5


class Shipper:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._sender = Sender()
        self._backlogs: dict[str, Backlog] = {}
        self._adoptions: WeakValueDictionary[Path, Adoptions] = WeakValueDictionary()
        self._ended_runs: set[Path] = set()
        self._next_pass = 0.0
        # When the collector's Retry-After ends.
        self._paused_until = 0.0
        self._started = self._last_needed = time.monotonic()
        self._deadline = math.inf
        self._losses_told = 0
        self._requests_tried: set[str] = set()
        self._wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGURG, lambda *_: None)
        signal.signal(signal.SIGTERM, self._on_sigterm)
        with contextlib.suppress(JobtraceError, ModuleNotFoundError):
            # The first send meets the same error, and tells the job.
            self._sender.prepare()

    def _on_sigterm(self, *_: object) -> None:
        """Schedulers and systemd signal every process at once. The job's last spans are still to come."""
        self._deadline = min(self._deadline, time.monotonic() + _GRACE_AFTER_SIGTERM_S)

    def serve(self) -> None:
        while self._outbox.is_locked():
            self._step()
            self._send_verdicts()
            if self._is_done() and not self._leave_unless_needed():
                break
            if select.select([self._wakeup], [], [], self._sleep_s())[0]:
                os.read(self._wakeup, 4096)
        self._outbox.remove_abandoned_neighbours()

    def _sleep_s(self) -> float:
        return max(min(self._next_pass - time.monotonic(), _LOOK_EVERY_S), 0)

    def _step(self) -> None:
        names = self._outbox.names()
        requests = {name for name in names if name.startswith("flush-")}
        now = time.monotonic()
        if now >= self._next_pass or (requests - self._requests_tried and now >= self._paused_until):
            self._requests_tried = requests
            self._make_pass(names)
            if self._sender.failure is None:
                self._answer(requests)
        failure = self._sender.failure
        if failure is None:
            return
        is_hopeless = (
            self._sender.failures >= _ATTEMPTS_PER_FLUSH
            or self._paused_until > time.monotonic() + _PAUSE_WORTH_WAITING_S
        )
        for request in requests:
            (self._outbox.refuse if is_hopeless else self._outbox.explain)(request, failure.reason)

    def _send_verdicts(self) -> None:
        """Only with nothing else to send, so that no job's exit waits for it."""
        if not self._ended_runs or self._sender.failure is not None or self._deadline < math.inf:
            return
        for run in self._ended_runs - {backlog.path.parent for backlog in self._backlogs.values()}:
            if any(name.startswith("flush-") for name in self._outbox.names()):
                return
            self._ended_runs.remove(run)
            verdicts.send_if_all_here(run, self._deliver_verdict)

    def _deliver_verdict(self, spans: list[Span]) -> bool:
        """One that is refused is left to `annotate`, and is no news for the next job that ends."""
        lost = self._sender.lost
        is_answered = self._sender.send_spans(spans)
        self._losses_told += self._sender.lost - lost
        return is_answered and self._sender.lost == lost

    def _make_pass(self, names: list[str]) -> None:
        for name in names:
            if name not in self._backlogs and (journal := self._outbox.journal(name)):
                self._backlogs[name] = Backlog(journal, self._adoptions_for(journal))
                self._last_needed = time.monotonic()
        sent_before = self._sender.sent
        delivered = self._sender.send_backlogs(self._backlogs.values())
        for name, backlog in list(self._backlogs.items()):
            if backlog.finished:
                backlog.save()
                self._outbox.remove(name)
                del self._backlogs[name]
                self._ended_runs.add(backlog.path.parent)
        now = time.monotonic()
        if self._sender.sent > sent_before or any(backlog.has_live_writer() for backlog in self._backlogs.values()):
            self._last_needed = now
        self._next_pass = now + (self._interval_s(now) if delivered else self._sender.delay_s)
        self._paused_until = now + self._sender.retry_after_s

    def _adoptions_for(self, journal: Path) -> Adoptions:
        return self._adoptions.setdefault(journal.parent, Adoptions(journal.parent))

    def _interval_s(self, now: float) -> float:
        if self._deadline < math.inf or any(backlog.awaits_teardown for backlog in self._backlogs.values()):
            return _LOOK_EVERY_S
        return _FIRST_PASSES_EVERY_S if now - self._started < _YOUNG_S else _LATER_PASSES_EVERY_S

    def _answer(self, requests: set[str]) -> None:
        sender = self._sender
        for request in requests:
            if sender.loss is not None and sender.lost > self._losses_told:
                again = ", and those take `--again`" * bool(sender.loss.rejected)
                self._outbox.refuse(request, sender.loss.reason + again)
            else:
                self._outbox.remove(request)
        if requests:
            self._losses_told = sender.lost

    def _is_done(self) -> bool:
        now = time.monotonic()
        if now > self._deadline or (self._deadline < math.inf and not self._backlogs):
            return True
        # What is left can't be sent, or has a writer that we can't see.
        return now - self._last_needed > (_GIVE_UP_S if self._backlogs else _LINGER_S)

    def _leave_unless_needed(self) -> bool:
        """Return whether to stay. A job that found us running just now has put its entry in the outbox before."""
        self._outbox.unlock()
        names = [name for name in self._outbox.names() if name.startswith("flush-") or self._outbox.journal(name)]
        if time.monotonic() > self._deadline or set(names) <= self._backlogs.keys():
            return False
        self._next_pass = 0.0
        return self._outbox.lock()
