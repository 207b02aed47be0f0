"""Settings under which the same code is slower, and which often differ between a laptop and a cluster."""

import _io
import sys

from jobtrace.core import names
from jobtrace.record.compat.real import os
from jobtrace.record.probes.imports import namespace_of
from jobtrace.record.runtime import guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A variable is recorded only if its name has one of these words, and its value is a small number or one of the next.
_SIZES = {"THREADS", "WORKERS", "CONCURRENCY", "PARALLEL", "PARALLELISM", "SIZE"}
_TUNING = {*names.ENGINE_WORDS, *_SIZES, "DISABLE", "DEBUG", "VERBOSE"}
_PLAIN_VALUES = {"true", "false", "yes", "no", "on", "off", "none", "python", "cpp", "upb", "malloc", "debug"}
_OF_OTHER_PROGRAMS = ("JOBTRACE", "_JOBTRACE", "OTEL_", "PIP_", "UV_")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_LONGEST_NUMBER, _LONGEST_TEXT, _MOST_VARIABLES, _MOST_FOLDERS = 6, 60, 20, 40


def _switch(name: str) -> str:
    """Such as "NUMBA_DISABLE_JIT=1", or nothing."""
    words = name.split("_")
    if _TUNING.isdisjoint(words) or name.startswith(_OF_OTHER_PROGRAMS):
        return ""
    value = os.environ.get(name, "")
    # Any other number, such as that of DEBUG_PIN, could be a secret.
    digits = _LONGEST_NUMBER if words[-1] in _SIZES or words[0] == "MALLOC" else 1
    is_plain = value.lower() in _PLAIN_VALUES or (value.isdecimal() and len(value) <= digits)
    is_a_name = len(name) <= _LONGEST_TEXT and name.isidentifier()
    return f"{name}={value}" if is_plain and is_a_name and name not in names.THREAD_VARIABLES else ""


def _locale() -> str:
    """The one by which a child would sort and match text."""
    name = os.environ.get("LC_ALL") or os.environ.get("LC_COLLATE") or os.environ.get("LANG") or "C"
    language = name.partition(".")[0].partition("@")[0]
    return language if len(language) <= len("fil_PH") and language.isidentifier() and language != "POSIX" else "C"


def _output() -> str:
    stream = sys.__stdout__
    if type(stream) is not _io.TextIOWrapper:
        return ""
    try:
        return names.UNBUFFERED if stream.write_through else "line-buffered" if stream.line_buffering else "buffered"
    except ValueError:
        return ""


def _log_level() -> str:
    logging = namespace_of(sys.modules.get("logging"))
    root: Any = logging.get("root")
    if root is None or type(root) is not logging.get("RootLogger") or type(root.level) is not int:
        return ""
    loggers = [
        each for each in root.manager.loggerDict.copy().values() if issubclass(type(each), type(root).__mro__[1])
    ]
    # A subclass may have made its level a property, and a job may have set one to a name.
    others = [object.__getattribute__(each, "__dict__").get("level") for each in loggers]
    levels = root.level, min([root.level, *[level for level in others if type(level) is int and level]])
    own, lowest = (names.LOG_LEVELS[max(0, min(level - 1, 40)) // 10] for level in levels)
    return own if lowest == own else f"{own}, and {lowest} for some loggers"


def _is_a_folder(path: object) -> bool:
    """An entry of the search path may also be a URL, with a password in it."""
    return type(path) is str and path.startswith("/") and ":/" not in path


@guarded
def settings() -> dict[str, object]:
    switches = sorted(filter(None, map(_switch, os.environ)))
    has_proxy = any(os.environ.get(spelt) for name in _PROXIES for spelt in (name, name.lower()))
    temporary = namespace_of(sys.modules.get("tempfile")).get("tempdir")
    found = {
        names.LOCALE: _locale(),
        names.SWITCHES: ", ".join(switches[:_MOST_VARIABLES] + [names.PROXY] * has_proxy),
        names.OUTPUT_BUFFERING: _output(),
        names.LOG_LEVEL: _log_level(),
        names.TEMPORARY_FOLDER: temporary if _is_a_folder(temporary) else "",
        names.OPEN_FILE_LIMIT: max(0, os.sysconf("SC_OPEN_MAX")),
        names.HOST_CPUS: os.sysconf("SC_NPROCESSORS_ONLN"),
    }
    return {key: value for key, value in found.items() if value}


@guarded
def search_path(files: dict[str, str]) -> dict[str, object]:
    """The folders in which imports have looked, and how many modules each supplied."""
    searched = [folder for folder in list(sys.path) if _is_a_folder(folder) and folder in sys.path_importer_cache]
    supplied = dict.fromkeys(map(os.path.normpath, searched[:_MOST_FOLDERS]), 0)
    found: dict[str, int] = {}
    for name, file in files.items():
        folder = file.removesuffix("/__init__.py").rsplit("/", name.count(".") + 1)[0]
        found[folder] = found.get(folder, 0) + 1
    for folder, count in found.items():
        if (plain := os.path.normpath(folder)) in supplied:
            supplied[plain] += count
    return {names.SEARCH_PATH: [*supplied], names.SEARCH_PATH_MODULES: [*supplied.values()]}
