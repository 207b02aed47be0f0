"""A run's threads, each laid out with the work that ran beside it."""

from jobtrace.analysis.graph.relations import Relations, same_thread
from jobtrace.analysis.graph.thread_layout import ThreadLayout
from jobtrace.analysis.graph.work import Work, Works
from jobtrace.core.model import Span, Trace


class Graph:
    """A run's work and its dependencies. Each thread is laid out when first asked for, and never changes afterwards."""

    def __init__(self, trace: Trace) -> None:
        self.relations = Relations(trace)
        self.whole_run = Work(trace.root, trace.start, trace.end)
        self._laid_out: dict[int, tuple[ThreadLayout, Works | None]] = {}

    def thread_of(self, span: Span) -> tuple[ThreadLayout, Works | None]:
        """What the span's thread did inside it, and the work that ran beside that."""
        if id(span) not in self._laid_out:
            layout = ThreadLayout(self.relations, span)
            self._laid_out[id(span)] = layout, Works(self.relations, layout) if layout.concurrent else None
        return self._laid_out[id(span)]

    def is_interleaved(self, span: Span) -> bool:
        """Whether it is a call that overlapped others of its own thread, as under asyncio."""
        parent = self.relations.trace.parent(span)
        return id(span) in self._laid_out and not span.role and parent is not None and same_thread(span, parent)
