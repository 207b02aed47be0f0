"""One small module per cause. Every module here is found and run; none needs listing.

A module defines any of these:

    find(case) -> Finding | None   Picks entries with `case.entries(...)` and returns `case.finding(...)`, which takes
                                   them. It is called however few the seconds are, because `diff` needs both sides.
                                   One finding per cause: `subject` names the largest part.
    ORDER                          When `find` runs. The more specific cause goes first and takes the seconds:
                                   10 memory, 20 CPU, 30 filesystem, 40 schedulers, 50 databases and GPUs,
                                   60 process start-up, 70 imports and exit, 80 waits, 90 any other blocked call.
    advise(case, finding) -> None  Rewords another rule's finding in one system's terms. It leaves the seconds alone.
    notes(case) -> list[str]       What a reader should know that is no finding. It runs after every `find`.
    part_of(entry) -> str          Which query, module or line an entry belongs to, for `diff` to name the one that
                                   changed. The module must be named after its cause.
    environment(case) -> dict      Facts, as text by label, for `diff` to list where two runs differ.

Rules read measurements, never the names of a job's own spans, and must bear any attribute being absent or odd.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def modules() -> dict[str, Any]:
    """By name, in order."""
    found = {each.name: importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)}
    return dict(sorted(found.items(), key=lambda item: (getattr(item[1], "ORDER", 100), item[0])))


def hooks(name: str) -> list[Any]:
    """Every module's function of this name, in order."""
    return [getattr(module, name) for module in modules().values() if hasattr(module, name)]
