"""Tells the job's own packages from its libraries when both are installed, as they are in most images."""

import sys

from jobtrace.core import table
from jobtrace.record.compat.real import os, read_part

_SCRIPT_BYTES = 2000
_KNOWN_SYSTEMS = {
    name.replace(" ", ".").partition(".")[0]
    for name in (*[row[0] for row in table.IMPORTS], *table.SERVERS, *table.PLUMBING, *table.SUBCOMMANDS)
}
_started_by: dict[str, str] = {}
_from_source: dict[str, bool] = {}
_runners: set[str] = set()


def is_own(file: str) -> bool:
    """For a file in site-packages."""
    before, found, _ = file.rpartition("-packages/")
    package = _package_of(file)
    if not found or package in _KNOWN_SYSTEMS:
        return False
    if package not in _from_source:
        _from_source[package] = _is_built_from_a_folder(f"{before}-packages", package)
    return _from_source[package] or (package not in _runners and package == _entry_package())


def note_runner(file: str) -> bool:
    """For a package that other code of the job's calls, as a migration does its tool. Return whether that is news."""
    package = _package_of(file)
    is_news = package not in _runners and not _from_source.get(package)
    _runners.add(package)
    return is_news


def _package_of(file: str) -> str:
    return file.rpartition("-packages/")[2].partition("/")[0].removesuffix(".py")


def _entry_package() -> str:
    """The one that `python -m` ran, or that the console script imports its function from."""
    main = getattr(sys.modules.get("__main__"), "__dict__", {})
    file = str(main.get("__file__"))
    if module := getattr(main.get("__spec__"), "name", ""):
        return str(module).partition(".")[0]
    if file not in _started_by:
        lines = [] if file.endswith(".py") else [line.split() for line in _text_of(file).splitlines()]
        imported = [words[1] for words in lines if words[:1] == ["from"] and words[2:3] == ["import"]]
        _started_by[file] = imported[-1].partition(".")[0] if imported else ""
    return _started_by[file]


def _is_built_from_a_folder(site_packages: str, package: str) -> bool:
    """`pip install .` says so (PEP 610). conda's packages were all built from one, and name another installer."""
    # The import system has listed the folder already, and a second listing may be slow on a shared mount.
    listed = getattr(sys.path_importer_cache.get(site_packages), "_path_cache", ())
    prefix = f"{package.lower()}-"
    for name in [name for name in list(listed) if name.lower().startswith(prefix) and name.endswith(".dist-info")]:
        if '"dir_info"' in _text_of(f"{site_packages}/{name}/direct_url.json"):
            return _text_of(f"{site_packages}/{name}/INSTALLER").strip() != "conda"
    return False


def _text_of(path: str) -> str:
    try:
        return os.fsdecode(read_part(path, _SCRIPT_BYTES))
    except OSError:
        return ""
