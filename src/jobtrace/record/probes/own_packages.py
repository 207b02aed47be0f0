"""Tells the job's own packages from its libraries when both are installed, as they are in most images."""

import sys

from jobtrace.core import table
from jobtrace.core.packages import site_packages_of
from jobtrace.record.compat.real import os, read_part

_SCRIPT_BYTES = 2000
_RECORD_BYTES = 1 << 18
_MOST_FILES = 4000
_KNOWN_SYSTEMS = {
    name.replace(" ", ".").partition(".")[0]
    for name in (*[row[0] for row in table.IMPORTS], *table.SERVERS, *table.PLUMBING, *table.SUBCOMMANDS)
}
_started_by: dict[str, str] = {}
_from_source: dict[str, bool] = {}
_runners: set[str] = set()
_unpacked: set[str] = set()
# By file, the folder that it was installed into, or "".
_installed_in: dict[str, str] = {}
# By folder, the modules and packages in it that were installed, each with the name of its folder of metadata.
_claimed: dict[str, dict[str, str]] = {}


def installed_in(file: str) -> str:
    """The site-packages that holds a file, or another folder that pip filled, as with --target. Else ""."""
    if folder := site_packages_of(file):
        return folder
    if file not in _installed_in:
        if len(_installed_in) >= _MOST_FILES:
            _installed_in.clear()
        _installed_in[file] = _target_above(file)
    return _installed_in[file]


def _target_above(path: str) -> str:
    """The job's own modules may lie beside the libraries there, so only those count that some metadata claims."""
    while "/" in path:
        path, _, name = path.rpartition("/")
        if name.removesuffix(".py").lower() in _claimed_in(path):
            return path
    return ""


def _claimed_in(folder: str) -> dict[str, str]:
    """A library's list of files is read only if it is imported by another name, as python-docx and PyYAML are."""
    if folder in _claimed:
        return _claimed[folder]
    entries, claimed = listing(folder), {}
    present = {entry.removesuffix(".py").lower() for entry in entries}
    for entry in [entry for entry in entries if entry.endswith(".dist-info")]:
        if (name := entry.partition("-")[0].lower()) in present:
            claimed[name] = entry
        else:
            files = _text_of(f"{folder}/{entry}/RECORD", _RECORD_BYTES).splitlines()
            tops = {line.partition(",")[0].partition("/")[0].removesuffix(".py").lower() for line in files}
            claimed.update(dict.fromkeys(tops & present, entry))
    if entries:
        _claimed[folder] = claimed
    return claimed


def listing(folder: str) -> list[str]:
    """The import system has listed the folder already, and a second listing may be slow on a shared mount."""
    finder = sys.path_importer_cache.get(folder)
    archives = getattr(sys.modules.get("zipimport"), "_zip_directory_cache", {})
    if zipped := archives.get(getattr(finder, "archive", None)):
        prefix = getattr(finder, "prefix", "")
        return list({name[len(prefix) :].partition("/")[0] for name in list(zipped) if name.startswith(prefix)})
    return list(getattr(finder, "_path_cache", ()))


def _metadata_of(folder: str, package: str) -> list[str]:
    if claimant := _claimed.get(folder, {}).get(package.lower()):
        return [claimant]
    prefix = f"{package.lower()}-"
    return [name for name in listing(folder) if name.lower().startswith(prefix) and name.endswith(".dist-info")]


def is_own(file: str) -> bool:
    """For a file that is installed."""
    folder, package = installed_in(file), _package_of(file)
    if not folder or package in _KNOWN_SYSTEMS:
        return False
    if package not in _from_source:
        _from_source[package] = _is_built_from_a_folder(folder, package)
    return _from_source[package] or (package not in _runners and package in (*_unpacked, _entry_package()))


def may_be_packed() -> bool:
    """Whether Python was given an archive or a folder to run, and no packer has been seen to start a package."""
    return not _unpacked and _entry_package() == "__main__"


def note_unpacked(file: str) -> None:
    _unpacked.add(_package_of(file))


def note_runner(file: str) -> bool:
    """For a package that other code of the job's calls, as a migration does its tool. Return whether that is news."""
    package = _package_of(file)
    is_news = package not in _runners and not _from_source.get(package)
    _runners.add(package)
    return is_news


def _package_of(file: str) -> str:
    return file[len(installed_in(file)) + 1 :].partition("/")[0].removesuffix(".py")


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
    for name in _metadata_of(site_packages, package):
        if '"dir_info"' in _text_of(f"{site_packages}/{name}/direct_url.json"):
            return _text_of(f"{site_packages}/{name}/INSTALLER").strip() != "conda"
    return False


def _text_of(path: str, size: int = _SCRIPT_BYTES) -> str:
    try:
        return os.fsdecode(read_part(path, size))
    except OSError:
        return ""
