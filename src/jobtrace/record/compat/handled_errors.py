"""Tells which exception another thread is handling, since a sleep in an `except` block is a back-off."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_current_exceptions: "Any" = getattr(sys, "_current_exceptions", dict)
_traceback_of: "Any" = vars(BaseException)["__traceback__"].__get__


def being_handled(ident: int) -> tuple[str, str, str]:
    error = _current_exceptions().get(ident)
    # Before Python 3.12 it is what sys.exc_info() gives.
    return described(error[1] if type(error) is tuple else error)


def described(error: object) -> tuple[str, str, str]:
    """The name of its type, and the file and name of the function that caught it. Empty if it is no exception."""
    if not issubclass(type(error), Exception) or (traceback := _traceback_of(error)) is None:
        return "", "", ""
    catcher = traceback.tb_frame.f_code
    return type(error).__name__, catcher.co_filename, catcher.co_name
