"""Describes command lines without their secrets.

No rule can tell a password from any other word, so this keeps only what is known to be safe: the program, a Python
script or module, the names of options, and the subcommands of well-known tools. Every other word becomes "?".
This module knows Python's command line, which every process needs at start-up. `programs` knows the others.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_WORDS = 40
_SECRET_HINTS = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "signature", "dsn")
# How many leading words of each tool are subcommands.
_SUBCOMMANDS = {
    "airflow": 2,
    "aws": 2,
    "cargo": 1,
    "conda": 1,
    "dagster": 2,
    "dagster-daemon": 1,
    "dbt": 1,
    "dg": 1,
    "docker": 1,
    "gcloud": 2,
    "git": 1,
    "gsutil": 1,
    "helm": 1,
    "kedro": 1,
    "kubectl": 1,
    "npm": 1,
    "pip": 1,
    "scontrol": 1,
    "terraform": 1,
    "uv": 1,
}
# Long-lived processes, by how their description starts. They record only inside a run.
_SERVERS = (
    "airflow api-server",
    "airflow scheduler",
    "airflow webserver",
    "celery",
    "dagit",
    "dagster api grpc",
    "dagster api grpc-health-check",
    "dagster code-server",
    "dagster dev",
    "dagster-daemon",
    "dagster-webserver",
    "dagster._daemon",
    "dagster.daemon",
    "dagster_webserver",
    "daphne",
    "dg dev",
    "gunicorn",
    "hypercorn",
    "ipykernel_launcher",
    "jupyter",
    "jupyter-lab",
    "jupyter-notebook",
    "jupyter-server",
    "jupyterhub",
    "kedro server",
    "kedro viz",
    "uvicorn",
)
WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyz-_"


def sounds_secret(name: str) -> bool:
    return any(map(name.lower().__contains__, _SECRET_HINTS))


def describe_python(argv: "Sequence[str]") -> tuple[str, list[str]]:
    kind, target, index = _python_target(argv)
    if kind == "-c":
        return "python -c", [argv[0], "-c", "?"]
    if not kind:
        return "python", list(argv[:1])
    first_word = target.lstrip().replace("=", " ").replace(":", " ").partition(" ")[0]
    if first_word != target and not os.path.exists(target):
        # A whole command line, a setting or a URL, given where a script or a module was expected.
        target = first_word
    name = target if kind == "-m" else os.path.basename(target)
    return describe_tool(name, [argv[0], "-m", target] if kind == "-m" else [argv[0], target], argv[index:])


def _python_target(argv: "Sequence[str]") -> tuple[str, str, int]:
    """What an interpreter's command line runs: "-c", "-m" or "file", its text, and where its own arguments start."""
    index = 1
    while index < len(argv):
        word = argv[index]
        index += 1
        if not word.startswith("-"):
            return "file", word, index
        if word == "-":
            break
        rest = word[1:].lstrip("bBdEiIOPqRsSuvx")
        if rest[:1] in ("c", "m"):
            if len(rest) > 1:
                return "-" + rest[0], rest[1:], index
            return "-" + rest, "".join(argv[index : index + 1]), index + 1
        if rest in ("W", "X", "-check-hash-based-pycs"):
            index += 1
    return "", "", index


def describe_tool(name: str, head: list[str], arguments: "Sequence[str]") -> tuple[str, list[str]]:
    kept = 0
    for word in arguments[: _SUBCOMMANDS.get(name, 0)]:
        if word.strip(WORD_CHARACTERS) or word.startswith("-") or len(word) > 20:
            break
        kept += 1
    return " ".join([name, *arguments[:kept]]), [*head, *arguments[:kept], *redacted(arguments[kept:])]


def redacted(arguments: "Sequence[str]") -> list[str]:
    words = []
    value_is_next = options_ended = False
    for word in arguments[:MAX_WORDS]:
        option, equals, _ = word.partition("=")
        if value_is_next or options_ended or not word.startswith("-"):
            words.append("?")
        elif word.startswith("--") and len(option) <= 40 and not option.strip(WORD_CHARACTERS):
            words.append(option + "=?" if equals else option)
        elif word[1:2].isalpha():
            words.append(word[:2] + "?" if len(word) > 2 else word)
        else:
            words.append("?")
        options_ended = options_ended or word == "--"
        # A password can start with a dash too.
        value_is_next = word == "-p" or (words[-1].startswith("--") and not equals and sounds_secret(option))
    return words


def is_jobtrace(argv: "Sequence[str]") -> bool:
    kind, target, _ = _python_target(argv)
    return kind != "-c" and os.path.basename(target) == "jobtrace"


def is_helper(argv: "Sequence[str]") -> bool:
    """Whether this is one of the servers that multiprocessing and joblib start for themselves."""
    return is_resource_tracker(argv) or "multiprocessing.forkserver import main" in _opening_import(argv)


def is_resource_tracker(argv: "Sequence[str]") -> bool:
    return ".resource_tracker import main" in _opening_import(argv)


def _opening_import(argv: "Sequence[str]") -> str:
    kind, target, _ = _python_target(argv)
    return target[:100] if kind == "-c" and target.startswith("from ") else ""


def is_server(argv: "Sequence[str]") -> bool:
    if is_helper(argv):
        return True
    words = describe_python(argv)[0].split(" ")
    return any(" ".join(words[:length]) in _SERVERS for length in (1, 2, 3))
