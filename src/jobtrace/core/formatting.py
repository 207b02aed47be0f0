"""Figures and names as findings print them."""

import os
from collections.abc import Sequence

from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.core.packages import site_packages_of


def duration(seconds: float) -> str:
    """About three digits, in the unit that suits them."""
    if seconds < 0:
        return "-" + duration(-seconds)
    if seconds == 0:
        return "0 s"
    if seconds < 0.00995:
        return f"{seconds * 1000:.1f} ms" if seconds >= 0.00005 else "<0.1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 99.95:
        return f"{seconds:.2f} s" if seconds < 9.995 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def time_each(seconds: float) -> str:
    """For one of very many calls, where microseconds add up."""
    return f"{seconds * 1000:.3f} ms" if 5e-7 <= seconds < 0.0000995 else duration(seconds)


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0.0
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def count(number: float, thing: str, things: str = "") -> str:
    return f"{number:,.0f} {thing if round(number) == 1 else things or thing + 's'}"


def size(number: float) -> str:
    if 0 < number < 2**20:
        return f"{number / 1024:.0f} KiB" if number >= 1024 else f"{number:.0f} B"
    return f"{number / 2**30:.3g} GiB" if number >= 2**30 else f"{number / 2**20:.0f} MiB"


def shorten(text: str, length: int = 120) -> str:
    text = " ".join(text[: 4 * length].split())
    return text if len(text) <= length else text[: length - 1] + "…"


def ranking(costs: Sequence[tuple[str, float]], limit: int = 3) -> str:
    """Such as "pandas 1.2 s, numpy 0.4 s and 7 more". `costs` has the largest first."""
    shown = [(name, seconds) for name, seconds in costs[:limit] if seconds >= costs[0][1] / 50]
    text = ", ".join(f"{shorten(name, 80)} {duration(seconds)}" for name, seconds in shown)
    return text + (f" and {len(costs) - len(shown)} more" if len(costs) > len(shown) else "")


def place(span: Span) -> str:
    """A stall's `file:line`, or the name of any other span."""
    file = span.text(names.CODE_FILE)
    if not file or names.CODE_LINE not in span.attributes:
        return span.name
    return f"{_beneath_site_packages(file) or os.path.basename(file)}:{span.text(names.CODE_LINE)}"


def installed_package(span: Span) -> str:
    """The package that a span's line is in, if that is in site-packages."""
    return _beneath_site_packages(span.text(names.CODE_FILE)).partition("/")[0].removesuffix(".py")


def _beneath_site_packages(file: str) -> str:
    return file[len(folder) + 1 :] if (folder := site_packages_of(file)) else ""


def function_in(label: str) -> str:
    """Of a caller such as "main (job.py:20)"."""
    return label.partition(" (")[0]


def texts(span: Span, key: str) -> list[str]:
    """An attribute that is a list of strings. Some backends hand it back as one."""
    value = span.attributes.get(key)
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)] if value else []
