"""The plain values in a trace file, checked. A BadField's message finishes the sentence "a span has …"."""

import base64
from decimal import Decimal
from typing import Any

_HEX = "0123456789abcdef"


class BadField(Exception):
    def __init__(self, what: str, value: Any) -> None:
        super().__init__(f"no {what}" if value is None else f"{str(value)[:40]!r} as its {what}")


def identifier(value: Any, digits: int, what: str) -> str:
    """Lower-case hex, from hex that may have lost its leading zeros or from base64."""
    if isinstance(value, str) and (value := value.strip()):
        # Without its padding, base64 can look like short hex. That is far less likely than that it is hex.
        if len(value) <= digits and not value.lower().strip(_HEX):
            return value.lower().zfill(digits)
        try:
            raw = base64.b64decode(value.rstrip("=") + "=" * (-len(value.rstrip("=")) % 4), b"-_", validate=True)
        except ValueError:
            raw = b""
        if len(raw) * 2 == digits:
            return raw.hex()
    raise BadField(what, value)


def integer(value: Any, what: str) -> int:
    """From a number or its text, which may have an exponent or a zero fraction."""
    try:
        number = value if type(value) is int else Decimal(str(value))
        if -(1 << 63) <= number < 1 << 63:
            return int(number)
    except ArithmeticError:
        pass
    raise BadField(what, value)


def real(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise BadField("numeric attribute", value) from None


def moment(value: Any, what: str, unit_ns: int = 1) -> int:
    nanoseconds = integer(value, what) * unit_ns
    if not 0 <= nanoseconds < 1 << 63:
        raise BadField(what, value)
    return nanoseconds


def text(value: Any) -> str:
    """JSON can hold half of a surrogate pair, which no terminal or file can."""
    string = "" if value is None else str(value)
    return string if string.isascii() else string.encode("utf-8", "replace").decode()
