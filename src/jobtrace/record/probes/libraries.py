"""The versions of the installed libraries that this process has loaded, so that `diff` can tell of an upgrade."""

import sys

from jobtrace.record.probes.imports import file_of, library_of, namespace_of
from jobtrace.record.probes.own_packages import installed_in, listing

_MOST_LIBRARIES = 200
_LONGEST_VERSION = 40
_METADATA = ".dist-info"


def module_files() -> dict[str, str]:
    """By the name of each loaded module that has one."""
    return {name: file for name, module in dict(sys.modules).items() if type(name) is str and (file := file_of(module))}


def versions(files: dict[str, str]) -> list[str]:
    """Such as "numpy 2.1.0", by the name that is imported. No library's code is run."""
    found = []
    installed: dict[str, dict[str, str]] = {}
    for name, file in files.items():
        if not _is_a_librarys_top(name) or not (folder := installed_in(file)):
            continue
        if folder not in installed:
            installed[folder] = _by_metadata(folder)
        # A library may be imported by another name than it is installed by, as PyYAML is.
        version: object = installed[folder].get(name.lower().replace(".", "_"))
        version = version or namespace_of(sys.modules.get(name)).get("__version__")
        if _is_a_version(version):
            found.append(f"{name} {version}")
    return sorted(found)[:_MOST_LIBRARIES]


def with_native_code(files: dict[str, str]) -> list[str]:
    """Many libraries fall back on Python, without a word, where their compiled parts are missing."""
    found = {library_of(name) for name, file in files.items() if file.endswith(".so") and installed_in(file)}
    return sorted(filter(_is_a_librarys_top, found))[:_MOST_LIBRARIES]


def _is_a_librarys_top(name: str) -> bool:
    if name.count(".") > 1:
        return False
    top = name.partition(".")[0]
    is_another = top not in sys.stdlib_module_names and not top.startswith("_") and top != "jobtrace"
    return is_another and library_of(name) == name


def _by_metadata(folder: str) -> dict[str, str]:
    """An upgrade with --target leaves the old version's folder too, and then neither tells."""
    found: dict[str, str] = {}
    for entry in listing(folder):
        if entry.endswith(_METADATA):
            name, _, version = entry.removesuffix(_METADATA).lower().rpartition("-")
            name = name.replace(".", "_")
            found[name] = "" if name in found else version
    return found


def _is_a_version(text: object) -> bool:
    if type(text) is not str or len(text) > _LONGEST_VERSION:
        return False
    return text[:1].isdecimal() and not text.lower().strip("abcdefghijklmnopqrstuvwxyz0123456789.+-_!")
