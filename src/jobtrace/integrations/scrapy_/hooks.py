"""Notes the settings that pace a crawl."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, current_span, guarded, wrap
from jobtrace.integrations.scrapy_.names import DELAY, IN_ALL, PER_DOMAIN, SETTING, THROTTLES


def attach(module: ModuleType) -> None:
    wrap(module, "Downloader.__init__", _new_downloader)


def _new_downloader(wrapped: Callable[..., Any], downloader: Any, args: Arguments, kwargs: Keywords) -> None:
    wrapped(*args, **kwargs)
    _note(downloader)


@guarded
def _note(downloader: Any) -> None:
    if (span := current_span()) is not None:
        settings = downloader.settings
        found = {name: settings.getfloat(name) for name in (IN_ALL, PER_DOMAIN, DELAY)}
        span.note({SETTING + name: value for name, value in {**found, THROTTLES: settings.getbool(THROTTLES)}.items()})
