"""Cleans attributes that come from the job, or from other instrumentation, before they are written."""

from jobtrace.record.journal import MAX_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_MAX_ITEMS = 128
_SECRET_NAMES = ("password", "passwd", "pwd", "secret", "authorization", "credential", "cookie", "signature")
_SECRET_ENDINGS = ("token", "apikey", "api_key", "api-key", "access_key", "private_key", "dsn")


def is_secret_name(name: str) -> bool:
    name = name.lower()
    return name.endswith(_SECRET_ENDINGS) or any(part in name for part in _SECRET_NAMES)


def clean_url(url: str) -> str:
    """Drop a URL's credentials, query and fragment."""
    scheme, separator, rest = url.partition("://")
    before, at, after = rest.rpartition("@")
    # An unescaped password can hold any of the characters that end a URL's host part.
    if at and ("?" in before or "#" in before) and "/" in before.partition("?")[0].partition("#")[0]:
        after = rest if ":" not in before.partition("/")[0] or before.partition("/")[0][-1:].isdigit() else after
    return scheme + separator + after.partition("?")[0].partition("#")[0]


def clean_text(text: str) -> str:
    """Remove the secrets that can be recognised in free text: those in URLs, and in `password=...` pairs."""
    if "://" not in text and "=" not in text:
        return text
    words = text[: 2 * MAX_TEXT].split(" ")
    for index, word in enumerate(words):
        if "://" in word:
            words[index] = clean_url(word)
        pieces = words[index].split("=")
        for position, name in enumerate(pieces[:-1]):
            if is_secret_name(name or "".join(words[index - 1 : index])):
                # The value may be quoted and hold spaces, so nothing after it can be trusted.
                return " ".join([*words[:index], "=".join(pieces[: position + 1]) + "=?"])
    return " ".join(words)


def clean_attributes(attributes: "Mapping[str, object]") -> dict[str, object]:
    """Keep plain values and flat lists of them. Any other object is named by its type, and never asked to print."""
    cleaned: dict[str, object] = {}
    for key, value in attributes.items():
        if value is None or len(cleaned) == _MAX_ITEMS:
            continue
        if is_secret_name(key):
            cleaned[key] = "?"
        elif type(value) in (list, tuple):
            items = [_clean_value(item) for item in value[:_MAX_ITEMS]]  # type: ignore[index]
            cleaned[key] = items if len(set(map(type, items))) <= 1 else [str(item) for item in items]
        else:
            cleaned[key] = _clean_value(value)
    return cleaned


def _clean_value(value: object) -> object:
    if isinstance(value, str):
        return clean_text(value)
    return value if isinstance(value, int | float) else f"<{type(value).__name__}>"
