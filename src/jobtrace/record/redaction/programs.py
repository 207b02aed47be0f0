"""Describes any child's command line, a shell's too, by the rules in `commands`."""

from jobtrace.core.stage_names import SHELLS
from jobtrace.record.compat.real import os
from jobtrace.record.redaction.commands import MAX_WORDS, WORD_CHARACTERS, describe_python, describe_tool, redacted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_MAX_WORD_LENGTH = 1024
# Shell commands that only prepare for the one after them.
_PREAMBLES = ("cd", "export", "set", "source", ".", "ulimit", "umask")
_KEYWORDS = ("if", "for", "while", "until", "case")
_SEPARATORS = ("&&", ";")
_SEQUENCES = (*_SEPARATORS, "||", "\n", " & ")
# After one of these, a bar may be part of a value.
_UNREADABLE = ("'", '"', "`", "\\", "(", "{", "#", "<<")
_PATH_CHARACTERS = WORD_CHARACTERS + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789./+~"


def is_python(program: str) -> bool:
    return program.lower().rstrip("0123456789.dmtw") in ("python", "pypy")


def _runs_text(argv: "Sequence[str]") -> bool:
    return len(argv) > 2 and os.path.basename(argv[0]) in SHELLS and argv[1] in ("-c", "-ec", "-lc")


def describe(argv: "Sequence[str]") -> tuple[str, list[str]]:
    """A span name for a command, and its words as they may be recorded."""
    if not argv:
        return "?", []
    argv = [word[:_MAX_WORD_LENGTH] for word in argv[: 2 * MAX_WORDS]]
    program = os.path.basename(argv[0])
    if argv[0].strip(_PATH_CHARACTERS) and not os.path.isfile(argv[0]):
        # A whole command line, given where a program was expected.
        return describe_shell(argv[0])
    if is_python(program):
        return describe_python(argv)
    if _runs_text(argv):
        name, words = describe_shell(argv[2])
        return name, [argv[0], argv[1], " ".join(words)]
    if program in SHELLS and len(argv) > 1 and argv[1].endswith(".sh") and not argv[1].strip(_PATH_CHARACTERS):
        return os.path.basename(argv[1]), [*argv[:2], *redacted(argv[2:])]
    return describe_tool(program, [argv[0]], argv[1:])


def describe_shell(command: str) -> tuple[str, list[str]]:
    """Describe a shell command by its first program, reading only as far as the first quote or expansion."""
    words = []
    for word in (
        command[:_MAX_WORD_LENGTH]
        .strip()
        .replace("\\\n", "")
        .replace("\n", ";")
        .replace(";", " ; ")
        .split()[:MAX_WORDS]
    ):
        if word not in _SEPARATORS and word.strip(_PATH_CHARACTERS + "=:,@%"):
            words.append("?")
            break
        words.append(word)
    while words:
        if "=" in words[0] or words[0] == "exec":
            del words[0]
        elif words[0] in _PREAMBLES and (ends := [words.index(word) for word in _SEPARATORS if word in words]):
            del words[: min(ends) + 1]
        else:
            break
    if not words or not words[0] or words[0] in _KEYWORDS or words[0].strip(_PATH_CHARACTERS):
        return "sh", ["?"]
    return describe(words)


def piped(argv: "Sequence[str]") -> list[str]:
    """The programs of a shell command that is one pipe, or nothing. "?" stands for any after a quote or expansion."""
    if not _runs_text(argv) or " | " not in argv[2]:
        return []
    text = argv[2][:_MAX_WORD_LENGTH].strip()
    plain = text[: min([at for mark in _UNREADABLE if (at := text.find(mark)) >= 0], default=len(text))]
    if any(mark in plain for mark in _SEQUENCES):
        return []
    found = [describe_shell(part)[0] if part.strip() else "?" for part in plain.split(" | ")[:MAX_WORDS]]
    return found + ["?"] * (" | " in text[len(plain) :] and found[-1] != "?")
