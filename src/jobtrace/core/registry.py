"""Finds every manifest, for the commands. A job reads the generated `table` instead.

`python -m jobtrace.core.registry` writes that table anew.
"""

import json
import os
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from jobtrace.core.manifest import Manifest, manifest_in, names_in

ENTRY_POINTS = "jobtrace.plugins"
TABLE = Path(__file__).with_name("table.py")
_HOOKS = "tuple[tuple[str, str, str], ...]"
_COLUMNS = {
    **dict.fromkeys(("IMPORTS", "SIGNS", "LAUNCHERS"), _HOOKS),
    **dict.fromkeys(
        ("SERVERS", "PLUMBING", "BYSTANDERS", "PACKERS", "INHERITED", "STEP_VARIABLES", "GPU_VARIABLES"),
        "tuple[str, ...]",
    ),
    "SUBCOMMANDS": "dict[str, int]",
    **dict.fromkeys(("DEBUG_AIDS", "STOCK"), "dict[str, str]"),
}
# Why each plug-in that couldn't be loaded was left out.
problems: list[str] = []


def built_in() -> list[Manifest]:
    folders = pkgutil.iter_modules([str(TABLE.parents[1] / "integrations")])
    return [manifest_in(f"jobtrace.integrations.{folder.name}.manifest") for folder in folders]


@cache
def manifests() -> list[Manifest]:
    from importlib.metadata import entry_points

    found = built_in()
    installed = sorted(entry.module for entry in entry_points(group=ENTRY_POINTS))
    for module in dict.fromkeys([*names_in(os.environ.get("JOBTRACE_PLUGINS", "")), *installed]):
        try:
            found.append(manifest_in(module))
        except Exception as error:
            problems.append(f"The plug-in {module} can't be loaded ({type(error).__name__}), so it was left out.")
    return found


def _literal(value: object) -> str:
    return f"({', '.join(map(_literal, value))})" if isinstance(value, tuple) else json.dumps(value)


def table_source() -> str:
    table: dict[str, Any] = {name: {} if kind.startswith("dict") else () for name, kind in _COLUMNS.items()}
    for manifest in built_in():
        manifest.add_to(table)
    lines = [
        '"""Generated from the manifests by `python -m jobtrace.core.registry`. Do not edit it."""',
        "",
        "# fmt: off",
    ]
    for name, rows in table.items():
        is_dict = isinstance(rows, dict)
        items = [": ".join(map(_literal, pair)) for pair in rows.items()] if is_dict else map(_literal, rows)
        lines.append(f'{name}: "{_COLUMNS[name]}" = {"{" if is_dict else "("}')
        lines += [f"    {item}," for item in items]
        lines.append("}" if is_dict else ")")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    TABLE.write_text(table_source())
