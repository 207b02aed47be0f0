"""Keeps of a URL only what can't be a secret."""

from jobtrace.core.startup_names import MAX_TEXT
from jobtrace.record.redaction.secrets import SHORTEST_TOKEN, is_secret_name, looks_like_token, words_of

MAX_URL = 16_384
# Their paths name files, and grant nothing.
_STORES = ("abfs", "abfss", "dbfs", "file", "gcs", "gs", "hdfs", "s3", "s3a", "sqlite", "wasb", "wasbs")
_BEFORE_A_SECRET = ("key", "passwd", "password", "pwd", "secret", "token", "tokens")
_LONGEST_WORD = 24
_SMALL_DIGITS = 4
# Enough for a date and an hour.
_DIGITS_IN_A_SEGMENT = 10
_NUMBERED_WORDS = ("alpha", "base", "beta", "ipv", "oauth", "sha", "utf")


def clean_url(url: str) -> str:
    """Drop a URL's credentials, parameters, query and fragment, and the parts of its path that may be tokens."""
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
    path = clean_path(path, names_a_file=scheme.lstrip("\"'([<").lower() in _STORES)
    return scheme + separator + authority.rpartition("@")[2] + path


def clean_path(target: str, names_a_file: bool = False) -> str:
    """The same for what follows the host. Webhooks, bots and signed links put their secret in the path."""
    # A second URL within the path may have credentials of its own, and an escaped query is a query all the same.
    path = _before(target, "?#;").partition("://")[0][:MAX_TEXT].partition("%3F")[0].partition("%3f")[0]
    segments = path.split("/")
    is_safe = _is_file_name if names_a_file else _is_plain
    for at, (before, segment) in enumerate(zip(["", *segments], segments, strict=False)):
        is_announced = any(map(is_secret_name, segment.replace(":", "=").split("=")[:-1]))
        if not names_a_file and before.lower().endswith(_BEFORE_A_SECRET):
            is_announced |= is_secret_name(before.rstrip("sS"))
        if segment and (is_announced or not is_safe(segment)):
            segments[at] = "REDACTED"
    return "/".join(segments)


def _before(text: str, delimiters: str) -> str:
    for delimiter in delimiters:
        text = text.partition(delimiter)[0]
    return text


def _is_file_name(segment: str) -> bool:
    stem = segment.partition(".")[0].replace("-", "")
    return not looks_like_token(segment) and (len(stem) < SHORTEST_TOKEN or bool(stem.strip("0123456789abcdefABCDEF")))


def _is_plain(segment: str) -> bool:
    """Whether it is made of words and small numbers alone."""
    if sum(map(str.isdigit, segment)) > _DIGITS_IN_A_SEGMENT or "%" in segment or looks_like_token(segment):
        return False
    parts = "".join([char if char.isalnum() else " " for char in segment]).split()
    numbered = [part for part in parts if not part.isalpha() and not part.isdigit()]
    years = [part for part in parts if part.isdigit() and len(part) >= _SMALL_DIGITS]
    return len(numbered) <= 1 >= len(years) and all(map(_is_word_or_number, parts))


def _is_word_or_number(part: str) -> bool:
    if part.isdigit():
        return len(part) <= _SMALL_DIGITS
    if part.isalpha():
        words = words_of(part)
        # Random letters break into many short pieces, and camelCase into words.
        return all(map(_is_word, words)) and (len(words) == 1 or len(part) >= 3 * len(words) - 1)
    # Such as v1, k8s, oauth2 and v1beta1.
    letters = "".join([" " if char.isdigit() else char for char in part.lower()]).split()
    is_version = all(word in _NUMBERED_WORDS for word in letters[part[:1] == "v" == letters[0] :])
    return len(part) <= 3 or (is_version and sum(map(str.isdigit, part)) <= 3)


def _is_word(word: str) -> bool:
    lower = word.lower()
    if len(word) <= 5:
        return True
    consonants = "".join([" " if char in "aeiouy" else "x" for char in lower]).split()
    is_hex = len(word) >= 8 and not lower.strip("abcdef")
    is_sayable = max(map(len, consonants), default=0) <= 5 and len("".join(consonants)) <= 0.5 + 0.75 * len(word)
    return len(word) <= (10 if word.isupper() else _LONGEST_WORD) and is_sayable and not is_hex
