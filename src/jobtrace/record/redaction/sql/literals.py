"""Replaces the literals in SQL with `?`, and drops its comments.

Wherever it is uncertain where a literal ends, the rest of the text is dropped. The time is linear in the length:
benchmarks/sanitising.py checks that on hostile input.
"""

import re
from functools import cache

from jobtrace.record.redaction.sql_dialect import Dialect

MAX_CHARACTERS = 16_384
MAX_LITERALS = 500
# In place of the position where a token ends.
_UNCLOSED = -1
_UNCERTAIN = -2

# Whatever isn't ASCII can be part of a name. Written as a negation because a wide range is slow to compile.
_NAME = r"[^\x00-#%-/:-@\[-^`{-\x7f]"
_TAG = r"[^\x00-/:-@\[-^`{-\x7f]"
_START = rf"(?<!{_NAME})"
_NUMBER = rf"(?P<value>[-+]?{_START}\.?\d[\w.]*(?:(?<=[eE])[-+]\d[\w.]*)?|{_START}(?i:true|false)(?!{_NAME}))"
_DOLLAR = rf"(?P<dollar>{_START}\$(?!\d){_TAG}*\$)"
_PARAMETER = rf"(?P<parameter>{_START}\$\d+|\?\d+)"
_QUOTE = rf"""(?P<quote>(?:{_START}(?i:u&|rb|br|[benrx]))?['"]|`)"""
# Shortcuts, for speed: the literals that are the same in every dialect, and a glance that turns most positions down.
_PLAIN = rf"(?P<plain>(?:'[^'\\]*'|{_START}\d+(?:\.\d+)?)(?=[ ,)]))"
_MAY_START_A_TOKEN = r"""(?=[-+#$?/'"`.\[\d]|[benrxBENRX][bBrR]?['"]|[uU]&|[tT][rR]|[fF][aA])"""
# Some servers may read "text" as a string. After these words, or beside a dot, it can only be a name.
_BEFORE_NAME = (" FROM", " JOIN", " INTO", " UPDATE", " TABLE", " INDEX", " VIEW", " EXISTS", " AS")


@cache
def _tokens(dialect: Dialect) -> re.Pattern[str]:
    optional = {_DOLLAR: dialect.dollars, _PARAMETER: dialect.parameters, f"(?P<name>{dialect.name})": dialect.name}
    own = [f"(?P<line>{dialect.line_comment})", *filter(optional.get, optional)]
    tokens = "|".join([_PLAIN, *own, r"(?P<block>/\*)", _QUOTE, _NUMBER])
    return re.compile(rf"{_MAY_START_A_TOKEN}(?:{tokens})", re.ASCII)


def mask(query: str, dialect: Dialect) -> tuple[str, bool]:
    """The text without literals and comments, and whether its end was dropped."""
    too_long = len(query) > MAX_CHARACTERS
    text = query[:MAX_CHARACTERS]
    search = _tokens(dialect).search
    pieces: list[str] = []
    position = literals = until_first_quote = 0
    while (match := search(text, position)) is not None:
        start, end = match.span()
        pieces.append(text[position:start])
        kind, replacement = match.lastgroup, "?"
        if kind == "plain" and literals + 1 < MAX_LITERALS:
            if not until_first_quote and text[start] == "'":
                until_first_quote = len(pieces)
            pieces.append("?")
            position, literals = end, literals + 1
            continue
        if kind == "quote":
            until_first_quote = until_first_quote or len(pieces)
            end, replacement = _quoted(text, start, end, dialect)
        elif kind == "dollar":
            closing = text.find(match[0], end)
            end = closing + end - start if closing >= 0 else _UNCLOSED
        elif kind == "block":
            end = _comment_end(text, end, dialect.nested_comments)
            replacement = "" if not start or text[start - 1].isspace() or not text[end : end + 1].strip() else " "
        elif kind == "line":
            replacement = ""
        elif kind in ("name", "parameter"):
            replacement = match[0]
        elif text[start] in "+-" and start > position and (text[start - 1].isalnum() or text[start - 1] == ")"):
            # After a name, a sign is an operator.
            pieces[-1] += text[start]
        may_be_followed = kind in ("line", "block", "name") or (kind == "quote" and replacement != "?")
        runs_on = end >= 0 and not may_be_followed and _continues_a_word(text[end : end + 1])
        if until_first_quote and ((end == _UNCLOSED and not too_long) or (runs_on and kind == "quote")):
            # A value with a stray quote in it turns every later string inside out.
            return "".join(pieces[:until_first_quote]) + "?", True
        pieces.append(replacement)
        literals += replacement == "?"
        if end < 0 or runs_on or literals == MAX_LITERALS:
            return "".join(pieces), True
        position = end
    pieces.append(text[position:])
    return "".join(pieces), too_long


def _continues_a_word(char: str) -> bool:
    return char.isalnum() or char in ("_", "$") or char > "\x7f"


def _quoted(text: str, start: int, inside: int, dialect: Dialect) -> tuple[int, str]:
    """Where the quoted text that opens at `start` ends, and what to show for it."""
    quote = text[inside - 1]
    is_string = quote in dialect.strings
    backslash = dialect.backslash
    if dialect.triple_quotes and is_string and text.startswith(quote * 2, inside):
        quote, inside = quote * 3, inside + 2
    elif dialect.standard_quotes and quote == "`":
        return _UNCERTAIN, "?"
    elif dialect.standard_quotes and (not is_string or text[start] in "eE"):
        backslash = is_string
    elif dialect.standard_quotes and text.startswith("\\'", inside) and _words_before(text, start).endswith(" ESCAPE"):
        backslash = False
    end = _closing_quote(text, inside, quote, backslash, doubling=not dialect.triple_quotes)
    # DuckDB takes a file's URL as a name, with any login or signature in it.
    if end < 0 or is_string or "://" in text[start:end] or "=" in text[start:end].partition("?")[2]:
        return end, "?"
    if quote == '"' and not dialect.standard_quotes and "." not in (text[start - 1 : start], text[end : end + 1]):
        before = _words_before(text, start)
        if not before.endswith(_BEFORE_NAME) or before.endswith("DISTINCT FROM"):
            return end, "?"
    return end, text[start:end]


def _words_before(text: str, position: int) -> str:
    return " " + " ".join(text[max(0, position - 48) : position].upper().split())


def _closing_quote(text: str, inside: int, quote: str, backslash: bool | None, doubling: bool) -> int:
    position = inside
    while (found := text.find(quote, position)) >= 0:
        if backslash is not False and text[found - 1] == "\\":
            piece = text[position:found]
            if (len(piece) - len(piece.rstrip("\\"))) % 2:
                if backslash is None:
                    return _UNCERTAIN
                position = found + 1
                continue
        position = found + len(quote)
        if not (doubling and text.startswith(quote, position)):
            return position
        position += 1
    return _UNCLOSED


def _comment_end(text: str, position: int, nested: bool | None) -> int:
    depth = 1
    closing = -1
    while depth:
        if closing < position and (closing := text.find("*/", position)) < 0:
            return _UNCERTAIN
        opening = -1 if nested is False else text.find("/*", position, closing + 1)
        if opening >= 0 and nested is None:
            return _UNCERTAIN
        depth, position = (depth + 1, opening + 2) if opening >= 0 else (depth - 1, closing + 2)
    return position
