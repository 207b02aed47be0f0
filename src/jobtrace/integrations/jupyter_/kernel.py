"""A kernel is a server for whoever types into it, but a part of the run that started it to execute a notebook."""

from jobtrace.instrument import wrap
from jobtrace.instrument.internals import flag, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from jobtrace.instrument import Arguments, Keywords
    from jobtrace.instrument.internals import Settings

_EXECUTES_NOTEBOOKS = "_JOBTRACE_NOTEBOOK"


def attach(module: "ModuleType") -> None:
    """papermill, nbconvert and `jupyter execute` all go through nbclient."""
    wrap(module, "NotebookClient.__init__", _tell_kernels)


def _tell_kernels(wrapped: "Callable[..., Any]", client: object, args: "Arguments", kwargs: "Keywords") -> None:
    if runtime.settings is not None:
        runtime.settings.for_children[_EXECUTES_NOTEBOOKS] = "1"
    wrapped(*args, **kwargs)


def enter(settings: "Settings") -> None:
    is_in_a_run = "TRACEPARENT" in settings.context and not flag(settings.environ, "JOBTRACE_SERVICE")
    if is_in_a_run and _EXECUTES_NOTEBOOKS in settings.environ:
        settings.service = False
