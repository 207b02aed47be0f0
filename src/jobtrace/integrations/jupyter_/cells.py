"""A span for each cell, and its number in place of the temporary file that its code is compiled under."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, OpenSpan, argument, enclosing, guarded, wrap_when_imported
from jobtrace.instrument.internals import runtime


class _Cell(OpenSpan):
    def __init__(self, number: int) -> None:
        super().__init__(f"cell In[{number}]")
        self.next_code = self.label = f"In[{number}]"


def attach(module: ModuleType) -> None:
    wrap_when_imported("IPython.core.interactiveshell", {"InteractiveShell.run_cell_async": _run_cell})
    wrap_when_imported("IPython.core.compilerop", {"CachingCompiler.cache": _name_code})


async def _run_cell(wrapped: Callable[..., Any], shell: Any, args: Arguments, kwargs: Keywords) -> Any:
    if not argument(args, kwargs, 1, "store_history"):
        return await wrapped(*args, **kwargs)
    with _Cell(shell.execution_count) as span:
        result = await wrapped(*args, **kwargs)
        _note_failure(span, result)
        return result


@guarded
def _note_failure(span: OpenSpan, result: Any) -> None:
    """IPython catches what a cell raises."""
    if (error := result.error_before_exec or result.error_in_exec) is not None:
        span.fail(error)


def _name_code(wrapped: Callable[..., Any], compiler: Any, args: Arguments, kwargs: Keywords) -> Any:
    file = wrapped(*args, **kwargs)
    if (cell := enclosing(_Cell)) is not None:
        # A magic compiles the rest of its cell anew, without the first line.
        runtime.file_names[file], cell.next_code = cell.next_code, f"{cell.label}.body"
    return file
