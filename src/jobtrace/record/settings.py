"""Reads the JOBTRACE_* and OTEL_* variables. A bad value costs one line, and a safe one is used in its place."""

from jobtrace.core import table
from jobtrace.record.compat.real import is_link, os
from jobtrace.record.runtime import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

CONTEXT_VARIABLES = ("TRACEPARENT", "TRACESTATE", "BAGGAGE", "_JOBTRACE_RUN_NAME")
# What a child needs in order to record the way its parent does.
_INHERITED = (
    "JOBTRACE_SAMPLE",
    "JOBTRACE_DB",
    "JOBTRACE_FLUSH_TIMEOUT",
    "JOBTRACE_DEBUG",
    "JOBTRACE_DISABLE",
    "JOBTRACE_PLUGINS",
    "JOBTRACE_RUN_ID",
    "_JOBTRACE_STRICT",
)


def flag(environ: "Mapping[str, str]", name: str) -> bool | None:
    """True, False, or None when the variable is unset, empty or malformed."""
    value = environ.get(name, "").strip().lower()
    if value in ("1", "true", "yes", "on"):
        return True
    if value in ("0", "false", "no", "off"):
        return False
    if value:
        warn(f"ignoring {name}: it must be 1, true, yes or on, or 0, false, no or off")
    return None


def number(environ: "Mapping[str, str]", name: str, default: float, if_malformed: float | None = None) -> float:
    text = environ.get(name, "").strip()
    if not text:
        return default
    try:
        if 0 <= float(text) < 1e12:
            return float(text)
    except ValueError:
        pass
    used = default if if_malformed is None else if_malformed
    warn(f"ignoring {name}: it must be a number, zero or more; using {f'{used:g}'.replace('inf', 'no limit')}")
    return used


def default_folders(environ: "Mapping[str, str]") -> list[str]:
    """Where journals go when JOBTRACE_DIR is unset, in order of preference."""
    state = environ.get("XDG_STATE_HOME") or os.path.join(environ.get("HOME", ""), ".local", "state")
    temporary = os.path.join(environ.get("TMPDIR") or "/tmp", f"jobtrace-{os.geteuid()}")
    return [os.path.join(state, "jobtrace"), temporary] if os.path.isabs(state) else [temporary]


def choose_folder(environ: "Mapping[str, str]") -> str:
    """The journal folder. A default one is created here, to learn whether it can be used."""
    given = environ.get("JOBTRACE_DIR")
    if given:
        return os.path.abspath(os.path.expanduser(given))
    *preferred, temporary = default_folders(environ)
    for folder in preferred:
        try:
            if not os.path.isdir(folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
        except OSError:
            pass
    # Anyone can plant this name in a shared temporary folder.
    if is_link(temporary) or (os.path.exists(temporary) and os.lstat(temporary).st_uid != os.geteuid()):
        warn(f"{temporary} is a link or belongs to another user, so nothing is recorded; set JOBTRACE_DIR")
        return os.devnull
    return temporary


class Settings:
    def __init__(self, overrides: dict[str, str]) -> None:
        self.environ: Mapping[str, str] = {**os.environ, **overrides} if overrides else os.environ
        environ = self.environ
        self.folder = choose_folder(environ)
        self.run_id = environ.get("JOBTRACE_RUN_ID", "")
        self.sample = flag(environ, "JOBTRACE_SAMPLE") is not False
        self.service = bool(flag(environ, "JOBTRACE_SERVICE"))
        self.flush_timeout = number(environ, "JOBTRACE_FLUSH_TIMEOUT", 2)
        self.db = environ.get("JOBTRACE_DB", "").strip().lower() or "jobtrace"
        if self.db not in ("jobtrace", "otel"):
            warn("ignoring JOBTRACE_DB: it must be jobtrace or otel")
            self.db = "jobtrace"
        # The outbox of the shipper that serves this process, and whether this process must wait for it at exit.
        self.outbox = ""
        self.owns_shipper = False
        # Taken now: the job may clear or rewrite its environment before it starts a child.
        self.context = {name: environ[name] for name in CONTEXT_VARIABLES if name in environ}
        # What integrations know of this process's surroundings, such as its pod.
        self.resource: dict[str, object] = {}
        self.given_folder = os.environ.get("JOBTRACE_DIR")
        self.given_traceparent = environ.get("TRACEPARENT")
        self.started_as_service = self.service
        self.for_children = {name: environ[name] for name in _INHERITED + table.INHERITED if name in environ}
        self.for_children.update(JOBTRACE="1", JOBTRACE_DIR=self.folder)

    def resource_attributes(self) -> dict[str, object]:
        attributes: dict[str, object] = {}
        for pair in self.environ.get("OTEL_RESOURCE_ATTRIBUTES", "").split(","):
            key, equals, value = pair.partition("=")
            if equals and key.strip():
                attributes[key.strip()] = _percent_decoded(value.strip())
            elif pair.strip():
                warn("ignoring OTEL_RESOURCE_ATTRIBUTES: it must be a comma-separated list of key=value")
                return {}
        return attributes


def _percent_decoded(text: str) -> str:
    if "%" not in text:
        return text
    from urllib.parse import unquote

    return unquote(text)
