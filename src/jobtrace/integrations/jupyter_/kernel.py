"""A kernel is a server for whoever types into it, but a part of the run that started it to execute a notebook."""

from jobtrace.instrument.internals import flag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.instrument.internals import Settings


def enter(settings: "Settings") -> None:
    # Only a traced parent gives its clock. TRACEPARENT alone may be that of the pod or job which a server runs in.
    if "_JOBTRACE_CLOCK" in settings.environ and not flag(settings.environ, "JOBTRACE_SERVICE"):
        settings.service = False
