"""What usually mends a hot line, by the call or operator that its time was measured in."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from jobtrace.core import names, registry

_ADVICE = {
    (names.OPERATOR_IN, "index", "*.index", "count", "remove"): (
        "If that searches a list, each search goes through all of it: keep a set or a dict."
    ),
    (names.OPERATOR_DELETE, names.OPERATOR_SLICE, "pop", "insert"): (
        "If that takes the front off a sequence, or adds to it, all the rest is copied: use a deque or keep an index."
    ),
    (names.OPERATOR_ADD, "*.__add__", "*.__or__"): (
        "If that adds to a string or a collection, each addition may copy all of it: join once, or update in place."
    ),
    ("sum",): "If that sums lists or tuples, each addition copies all so far: use itertools.chain.",
    ("fetchall", "*.fetchall"): "If most of those rows are dropped or summed afterwards, do that in the query.",
    ("sorted", "sort", "*.sort", "min", "max"): (
        "If that goes through the same collection again and again, sort it once or keep a heap."
    ),
    ("__eq__",): "That compares one object with many: look it up in a set or a dict, with a __hash__ that differs.",
    (
        "*.poll",
        "*.done",
        "*.ready",
        "*.empty",
        "*.is_alive",
        "*.is_set",
        "*.get_nowait",
        "*.qsize",
        "time.time",
        "time.monotonic",
    ): ("If that loop only waits for something, block on it, with wait(), join(), get() or result()."),
    (names.SPINNING,): "Block on an event, a queue or a join, in place of testing a variable again and again.",
    ("open",): "If that opens one file again and again, keep it open, or read it once.",
    (
        "glob.*",
        "*.glob",
        "*.rglob",
        "os.walk",
        "os.listdir",
    ): "List the folder once, and keep the names in a set or a dict.",
    ("dataclasses.asdict", "dataclasses.astuple"): "That makes a deep copy: vars() or the fields themselves may do.",
    ("shutil.copy*",): "Copy only what has changed, or link the files.",
    ("copy.deepcopy",): "Copy only what changes, or make the object anew.",
    ("re.*", "match", "search", "fullmatch", ".match", ".search", ".fullmatch", ".findall", ".sub"): (
        "Compile each pattern once, and check it for nested or leading repeats, which backtrack."
    ),
    ("_strptime.*", "*strptime", "dateutil.*"): "Use fromisoformat, parse a whole column with its format, or cache.",
    ("logging.*", "inspect.*", "traceback.*"): "Log less often, and build a message only if its level is on.",
    ("*ZipFile.__init__", "tarfile.*open"): "Each opening reads the archive's whole index: open it once.",
    tuple(f"{module}.*{call}" for module in ("gzip", "bz2", "lzma", "tarfile") for call in ("read", "seek")): (
        "Read a compressed file once and in order: each seek backwards unpacks it again from its start."
    ),
    ("*.decompress",): "If that unpacks the same data again and again, keep the result.",
    (
        "gzip.*",
        "bz2.*",
        "lzma.*",
        "zlib.compress*",
        "tarfile.*",
        "zipfile.*",
    ): "Compress at a lower level, and in one pass.",
    ("ssl.*", "*.Client", "*.AsyncClient", "*.client", "*Client.__init__"): "Make the client once, and reuse it.",
    ("pydantic.TypeAdapter.__init__", "pydantic.create_model"): "That builds a schema: do it once, and reuse it.",
    ("yaml.*",): "Parse each file once, and with the C loader (CSafeLoader).",
    ("json.dump", "pickle.dump"): (
        "If that saves all the results so far again and again, append only the new ones, or save less often."
    ),
    ("json.*", "pickle.*"): "If that reads or writes the same data again and again, do it once.",
}
# By a function beneath the call. The job doesn't call these itself, so only what it can still avoid is here.
_INSIDE = {
    (names.FOR_DEBUG,): "The message is built even if its level is off: guard it with isEnabledFor, or remove it.",
    (names.RECURSION,): "If it is called with the same arguments again, keep its results, as functools.cache does.",
    ("ssl.create_default_context", "ssl.*load_*", "load_verify_locations", "set_default_verify_paths"): (
        "Each call loads the certificates anew: make one client or session, and reuse it."
    ),
    ("re.compile", "re.parse", "re._parse*", "re._code", "re._compile_*", "re._optimize*", "sre_*"): (
        "Patterns are compiled again and again, since `re` keeps only 512: compile each once, and keep it."
    ),
    ("match", "search", "fullmatch", "findall", "sub"): "Check the pattern for nested repeats, which backtrack.",
    ("copy.*deepcopy*",): "Each call makes a deep copy: copy only what changes, or take only the fields that you need.",
    ("*load_pem_*", "*load_der_*", "*.import_key"): "Each call parses the key anew: load it once, and pass the object.",
    ("*.apparent_encoding", "chardet.*", "charset_normalizer.*"): (
        "Each text's encoding is being guessed: say what it is, as by setting a reply's `encoding`."
    ),
    ("dateutil.*",): "Each date's format is being guessed: give it, parse whole columns, or use fromisoformat.",
    ("jinja2.*compile", "jinja2.*parse"): "The template is compiled each time: make it and its Environment once.",
    ("*compile_and_load", "*backend_compile*", "*.compile_fx*", "*compile_inner*", "numba.*compile*", "nvrtc*"): (
        "That call compiles code, and does so anew for each new function, shape or static argument: keep those the"
        " same, as by padding, or turn on the compiler's cache on disk."
    ),
    ("traceback.*", "inspect.stack", "inspect.get*frame*", "*.extract_stack", "*.find_stack_level"): (
        "That call walks the stack each time, for a debug mode, a warning or a log record: turn that off."
    ),
}
# These also wrap other work, so they count only where the time ends in them.
_INNERMOST: dict[tuple[str, ...], str] = {
    ("compress",): "The time goes on compression: choose a lower level or a quicker codec, or store the data as it is.",
    ("tqdm.*",): "The progress bar is redrawn very often: raise its mininterval, or update it once for many items.",
}


_SETS_UP = ("*.__init__", "*.from_*", "*.create_*")


def _matching(table: Mapping[tuple[str, ...], str], name: str) -> str:
    """A pattern such as ".sub" is for a method of a variable, and not for that of a library's class."""
    method = "." + name.partition(".")[2]
    for patterns, text in table.items():
        if (
            name in patterns
            or method in patterns
            or any("*" in pattern and fnmatchcase(name, pattern) for pattern in patterns)
        ):
            return text
    return ""


def advice_inside(functions: list[str]) -> str:
    """The outermost decides, and what the line is for comes before that."""
    ordered = sorted(functions, key=lambda name: name != names.FOR_DEBUG)
    texts = [_matching(_INSIDE, name) for name in ordered] + [_matching(_INNERMOST, name) for name in functions[-1:]]
    return next(filter(None, texts), "")


def _for_setting_up(inside: Sequence[str]) -> str:
    found = next((name for name in inside if any(fnmatchcase(name, pattern) for pattern in _SETS_UP)), "")
    return found and f"If each call makes the same object in {found}, make that once and use it for them all."


def librarys_advice(call: str) -> str:
    return next(filter(None, (_matching(manifest.hot_calls, call) for manifest in registry.manifests())), "")


def advice_for(call: str, inside: Sequence[str] = ()) -> str:
    """A library's own advice comes first. It may also be for one of its functions beneath the call."""
    beneath = [name for name in inside if name.partition(".")[0] == call.partition(".")[0]]
    texts = [librarys_advice(call), _matching(_ADVICE, call), *map(librarys_advice, beneath)] if call else []
    return next(filter(None, texts), "") or _for_setting_up(inside)
