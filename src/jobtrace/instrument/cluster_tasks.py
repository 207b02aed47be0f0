"""For clusters that run many small tasks. They are recorded as a pool's are, so they fold and feed the same rules."""

from collections.abc import Sequence
from types import TracebackType

from jobtrace.core import names
from jobtrace.record.redaction.text import clean_text
from jobtrace.record.spans import OpenSpan
from jobtrace.record.stdlib.pools import note_figures
from jobtrace.record.thread_state import per_thread

# Smaller arguments cost nothing worth saying.
_LEAST_ARGUMENT_BYTES = 1 << 14
_MAX_LINKS = 32
# The shipper folds no span that has links, so past this many tasks in one journal they are left out.
_MAX_LINKED_TASKS = 1000
_linked: dict[str, int] = {}


def is_span_id(text: str) -> bool:
    return len(text) == 16 and not text.strip("0123456789abcdef")


class ClusterTask(OpenSpan):
    """One try of a task. `span_id` is the one that other tasks link to, and `needs` are those that this one links to.

    `ready` is when it could have begun, had a worker been free. 0 means that this isn't known.
    """

    def __init__(
        self, function: str, pool: str, workers: int, ready: int, span_id: str, needs: Sequence[str], attempt: int
    ) -> None:
        name = f"task {clean_text(function)}"
        attributes: dict[str, object] = {names.ROLE: names.TASK, names.POOL: pool}
        attributes[names.SYSTEM] = pool.partition(" ")[0]
        if workers > 0:
            attributes[names.POOL_WORKERS] = workers
        if attempt > 1:
            attributes[names.JOB_ATTEMPT] = attempt
        super().__init__(name, attributes, key=(name, per_thread.state.id, attempt))
        self._ready, self._span_id, self._needs = ready, span_id, needs

    @property
    def _queued(self) -> int:
        return max(0, self.start - self._ready) if self._ready else 0

    def _write_whole(self) -> str:
        stand_in = super()._write_whole()
        return self.id or stand_in

    def _write_start(self, parent_id: str) -> None:
        """Only now is it known that the task won't fold, and so has a use for its id and its links."""
        journal = self.journal
        if is_span_id(self._span_id):
            self.id = self._span_id
        super()._write_start(parent_id)
        if self._ready:
            journal.record("set", self.id, {names.QUEUED_S: self._queued / 1e9})
        if self._needs and (linked := _linked.get(journal.path, 0)) < _MAX_LINKED_TASKS:
            if len(_linked) > _MAX_LINKED_TASKS:
                _linked.clear()
            _linked[journal.path] = linked + 1
            for needed in filter(is_span_id, self._needs[-_MAX_LINKS:]):
                journal.record("link", self.id, journal.trace_id, needed, {names.LINK_TYPE: names.DEPENDS_ON})

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, traceback)
        if self.fold is not None:
            note_figures(self.fold, self._queued)


def own_work(name: str, system: str, category: str) -> OpenSpan:
    """What a cluster does around its tasks, such as sending them or moving their data. Its repeats fold."""
    return OpenSpan(name, {names.SYSTEM: system, names.CATEGORY: category}, key=name)


def handling_arguments(system: str) -> dict[str, object]:
    return {names.SYSTEM: system, names.CATEGORY: names.ORCHESTRATOR, names.STAGE: names.ARGUMENTS}


def note_argument_bytes(task: OpenSpan, size: int) -> None:
    if size >= _LEAST_ARGUMENT_BYTES:
        task.add(names.ARGUMENT_BYTES, size)
