"""The functions that a program calls itself."""

from jobtrace.core import names
from jobtrace.record import runs
from jobtrace.record.context import context_of, settings_for_children
from jobtrace.record.journal.writer import quote
from jobtrace.record.redaction.secrets import SHORTEST_TOKEN, is_secret_name
from jobtrace.record.redaction.text import clean_attributes, clean_text
from jobtrace.record.runtime import guarded, load, runtime
from jobtrace.record.spans import OpenSpan, current_span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

_MAX_PLAIN_KEYS = 256
_LEAST, _LARGE = -(1 << 63), 1 << 63
# Attribute names already found harmless, each as it is written after another attribute.
_plain_keys: dict[str, str] = {}


class span(OpenSpan):
    """Time a block, or every call of a function, as part of the current run. Does nothing when tracing is off.

    >>> with jobtrace.span("load", rows=10): ...
    >>> @jobtrace.span("load")
    ... async def load(): ...
    """

    def __init__(self, name: str, /, **attributes: object) -> None:
        if type(name) is not str:
            if callable(name) or hasattr(name, "__get__"):
                raise TypeError('jobtrace.span needs a name: write @jobtrace.span("name")')
            name = str(name)
        # Looked for here because nearly every name is plain, and the call costs more than the search.
        is_plain = len(name) < SHORTEST_TOKEN and not (":" in name or "=" in name or "--" in name or "'" in name)
        is_plain = is_plain and not ("@" in name or " -" in name or "earer " in name or "EARER " in name)
        self.name = self.key = name if is_plain else clean_text(name)
        self.attributes = attributes
        self.kind = names.INTERNAL
        # The class's defaults again: the interpreter reads an object's own attributes several times faster.
        self.id = ""
        self.recording = False
        self.start = self.written_after_ns = self._reentries = 0
        self.error = self.fold = self._repeats = self._late = None

    def own_attributes(self) -> dict[str, object]:
        return clean_attributes(self.attributes)

    def encoded_attributes(self) -> str:
        """The usual case, a few numbers and short texts, skips the general cleaner and encoder."""
        text, attributes = "", self.attributes
        for key in attributes:
            written_key, value = _plain_keys.get(key) or _learn(key), attributes[key]
            if written_key and type(value) is int and _LEAST < value < _LARGE:
                text += f"{written_key}{value}"
            elif written_key and type(value) is str and len(value) < 200:
                text += written_key + quote(clean_text(value))
            else:
                return super().encoded_attributes()
        return f"{{{text[1:]}}}" if len(text) < 700 else super().encoded_attributes()

    def shared_attributes(self) -> dict[str, object]:
        return {}

    def set(self, key: str, value: object) -> None:
        """Add an attribute that is known only later. A repeat that is folded with others loses it."""
        if self.recording:
            for name, cleaned in clean_attributes({str(key): value}).items():
                super().set(name, cleaned)

    def __call__(self, function: "Function") -> "Function":
        name, attributes, decorating = self.name, self.attributes, load("jobtrace.record.decorating")
        return function if decorating is None else decorating.decorate(function, lambda: span(name, **attributes))

    async def __aenter__(self) -> "span":
        return self.__enter__()

    async def __aexit__(self, *exception: "Any") -> None:
        self.__exit__(*exception)


def _learn(key: str) -> str:
    if len(_plain_keys) >= _MAX_PLAIN_KEYS or len(key) > 100 or is_secret_name(key):
        return ""
    return _plain_keys.setdefault(key, f",{quote(key)}:")


class run(runs.Run):
    """Make a block a run of its own, with its own trace: for the jobs of a long-lived process.

    Other processes join it through carrier(), or by setting JOBTRACE_RUN_ID to `run_id`.
    """

    def __init__(self, name: str, run_id: object = None) -> None:
        super().__init__(clean_text(str(name)), "" if run_id is None else str(run_id))


def carrier() -> dict[str, str]:
    """The environment variables that make another process join the current run. Empty outside a run."""
    context = context_of(current_span())
    if context and runtime.settings is not None and runtime.settings.service:
        context["JOBTRACE_SERVICE"] = "0"
    return {**settings_for_children(), **context} if context else {}


def flush(timeout: float = 2) -> bool:
    """Wait until the spans that have ended are sent. False if they weren't within `timeout` seconds."""
    settings = runtime.settings
    if settings is None or not settings.outbox:
        return True
    from jobtrace.record.journal import outbox

    return bool(guarded(outbox.flush)(settings, timeout))
