"""Says what the sampler couldn't know: that the socket which `get()` waits on only brings word of the tasks."""

from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.integrations.celery_.names import CELERY, WAIT_FOR_RESULT


def reconcile(by_id: dict[str, Span], parts: list[Span]) -> None:
    """Otherwise a replay would keep the wait as long as it was, however soon the tasks ended."""
    waits = {span.span_id for span in by_id.values() if span.name == WAIT_FOR_RESULT}
    waits = {span_id for span_id in waits if by_id[span_id].text(names.SYSTEM) == CELERY}
    for span in by_id.values() if waits else ():
        if span.parent_id in waits and span.text(names.STALL) in (names.STALL_SOCKET, names.STALL_SLEEP):
            span.attributes[names.YIELDS] = True
