"""Cleans attributes that come from the job, or from other instrumentation, before they are written."""

from jobtrace.record.journal import MAX_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

MAX_URL = 16_384
_MAX_ITEMS = 128
_SECRET_NAMES = ("password", "passwd", "pwd", "secret", "authorization", "credential", "cookie", "signature")
_SECRET_ENDINGS = (
    *("token", "dsn", "auth", "passphrase", "db_pass", "dbpass"),
    *(kind + gap + "key" for kind in ("api", "access", "private") for gap in ("", "_", "-")),
)


def is_secret_name(name: str) -> bool:
    name = name.lower()
    return name.endswith(_SECRET_ENDINGS) or any(part in name for part in _SECRET_NAMES)


def clean_url(url: str) -> str:
    """Drop a URL's credentials, parameters, query and fragment, and the parts of a web path that look like tokens."""
    if len(url) > MAX_URL:
        # Half a URL can't be cleaned: its password would pass for a port.
        return "…"
    scheme, separator, rest = url.partition("://")
    if not separator or _before(scheme, "?#;@") != scheme:
        scheme, separator, rest = "", "", url
    authority = _before(rest, "/?#;")
    # An IPv6 address has colons of its own.
    name, colon, port = (authority.partition("]")[2] if authority[:1] == "[" else authority).partition(":")
    if colon and "@" in rest[len(authority) :]:
        # An unescaped password can hold the characters that end the host part. Keep what is safe read either way.
        credentials, _, rest = rest.rpartition("@")
        if port.isdigit():
            return scheme + separator + (name.rpartition("@")[2] or authority.rpartition(":")[0])
        if _before(credentials, "?#;") != credentials:
            return scheme + separator
        authority = _before(rest, "/?#;")
    path = rest[len(authority) :]
    path = clean_path(path) if scheme.lower().endswith(("http", "https")) else _path_alone(path)
    return scheme + separator + authority.rpartition("@")[2] + path


def clean_path(target: str) -> str:
    """The same for the part of a web URL that follows the host."""
    # A query that was escaped along with the path is a query all the same.
    segments = _path_alone(target)[:MAX_TEXT].partition("%3F")[0].partition("%3f")[0].split("/")
    return "/".join(["REDACTED" if _looks_like_token(segment) else segment for segment in segments])


def _path_alone(target: str) -> str:
    """A second URL within the path may have credentials of its own."""
    return _before(target, "?#;").partition("://")[0]


def _before(text: str, delimiters: str) -> str:
    for delimiter in delimiters:
        text = text.partition(delimiter)[0]
    return text


def _looks_like_token(segment: str) -> bool:
    """Webhooks and bot APIs put their secret in the path."""
    if "=" in segment and any(map(is_secret_name, segment.split("=")[:-1])):
        return True
    if len(segment) < 20:
        return False
    if segment.lower() != segment != segment.upper():
        return segment.isalnum() or any(map(str.isdigit, segment))
    return segment.isalnum() and not segment.isalpha()


def clean_text(text: str) -> str:
    """Remove the secrets that can be recognised in free text: in URLs, after `password=`, `--token` and the like."""
    if "=" not in text and ":" not in text and "--" not in text and "Bearer " not in text:
        return text
    if len(text) > 2 * MAX_TEXT:
        text = text[: 2 * MAX_TEXT]
        start, _, last_word = text.rpartition(" ")
        text = start + " …" if "://" in last_word else text
    if "://" in text:
        text = " ".join([clean_url(word) if "://" in word else word for word in text.split(" ")])
    text = _cut_at_secret(text, text.replace(":", "=").split("="), _ends_in_secret_name)
    if "--" in text:
        text = _cut_at_secret(text, text.replace("\t", " ").replace("\n", " ").split(" "), _is_secret_option)
    start, bearer, _ = text.partition("Bearer ")
    return start + bearer + "?" if bearer else text


def _cut_at_secret(text: str, pieces: list[str], comes_before_one: "Callable[[str], bool]") -> str:
    """`pieces` are `text` split at single characters."""
    position = 0
    for piece in pieces[:-1]:
        position += len(piece) + 1
        if comes_before_one(piece):
            # The value may be quoted and hold spaces, so nothing after it can be trusted.
            return text[:position] + "?"
    return text


def _ends_in_secret_name(piece: str) -> bool:
    return is_secret_name(piece.rstrip("\"' ").rpartition(" ")[2].rpartition("/")[2])


def _is_secret_option(word: object) -> bool:
    """Whether the next word of a command line is a secret. The quotes are those of a list that was printed."""
    return isinstance(word, str) and "=" not in word and is_secret_name(word.partition("--")[2].rstrip("\"',"))


def clean_attributes(attributes: "Mapping[str, object]") -> dict[str, object]:
    """Keep plain values and flat lists of them. Any other object is named by its type, and never asked to print."""
    cleaned: dict[str, object] = {}
    for key, value in attributes.items():
        if value is None or len(cleaned) == _MAX_ITEMS:
            continue
        if is_secret_name(key):
            cleaned[key] = "?"
        elif type(value) in (list, tuple):
            cleaned[key] = _clean_list(value[:_MAX_ITEMS])  # type: ignore[index]
        else:
            cleaned[key] = _clean_value(value)
    return cleaned


def _clean_list(given: "Sequence[object]") -> "Sequence[object]":
    pairs = zip(("", *given), given, strict=False)
    items = ["?" if _is_secret_option(before) else _clean_value(item) for before, item in pairs]
    return items if len(set(map(type, items))) <= 1 else [str(item) for item in items]


def _clean_value(value: object) -> object:
    if isinstance(value, str):
        return clean_text(value)
    return value if isinstance(value, int | float) else f"<{type(value).__name__}>"
