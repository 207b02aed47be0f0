"""Cleans attributes that come from the job, or from other instrumentation, before they are written."""

from jobtrace.core.startup_names import MAX_TEXT
from jobtrace.record.redaction.secrets import (
    SHORTEST_TOKEN,
    has_token_prefix,
    is_plainly_secret_name,
    is_secret_name,
    looks_like_token,
)
from jobtrace.record.redaction.urls import clean_path, clean_url
from jobtrace.record.runtime import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

_MAX_ITEMS = 128
_LONGEST_CLUSTER = 6
_MAX_REMEMBERED = 256
# Nothing after one of these is kept.
_OPENINGS = ("-----BEGIN", "Bearer ", "bearer ", "BEARER ", "sha1=", "sha256=", "sha512=", "%3A%2F%2F", "%3a%2f%2f")
# A statement's first word, and the words of which one must follow it. "update 3 rows" is no statement.
_STATEMENTS = {
    "select": ("from", "where"),
    "insert": ("into",),
    "replace": ("into",),
    "merge": ("into",),
    "upsert": ("into",),
    "update": ("set",),
    "delete": ("from",),
    "create": ("user", "role", "login", "secret", "select"),
    "alter": ("user", "role", "login", "system", "set"),
    "grant": ("identified",),
    "where": ("=", "like", "in", ">", "<"),
}
# These begin one if a quoted value follows.
_BEFORE_LITERALS = (*_STATEMENTS, "attach", "call", "copy", "exec", "execute", "pragma", "set", "values")
# A condition by itself, as a filter is written.
_COMPARISONS = (" = '", " != '", " <> '", " like '", " ilike '", " in ('")
# The options that take a password without saying so in their names.
_PASSWORD_OPTIONS = {
    **dict.fromkeys(("mysql", "mysqladmin", "mysqldump", "mysqlimport", "mariadb", "mariadb-dump"), ("-p",)),
    **dict.fromkeys(("mongo", "mongodump", "mongoexport", "mongoimport", "mongorestore", "mongosh"), ("-p",)),
    **dict.fromkeys(("7z", "beeline", "cqlsh", "login", "sshpass"), ("-p",)),
    **dict.fromkeys(("bcp", "sqlcmd", "unzip", "zip"), ("-P",)),
    "curl": ("-u", "-U", "--user", "--proxy-user"),
    "lftp": ("-u",),
    "openssl": ("-k", "-K"),
    "ldapsearch": ("-w",),
    "smbclient": ("-U",),
    "redis-cli": ("-a",),
}
_TAKE_A_LOGIN = ("expdp", "impdp", "sqlldr", "sqlplus")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_DOMAINS = (".ai", ".app", ".cloud", ".co", ".com", ".dev", ".internal", ".io", ".net", ".org")
# Stripe's and Slack's signatures go under these names.
_SIGNATURE_VERSIONS, _SIGNATURE_LENGTH = ("v0=", "v1="), 64
# Prose uses these for much that isn't secret, as in: secret "db" not found.
_VAGUE_NAMES = ("auth", "key", "keys", "pass", "pin", "secret", "secrets")
_ASKED_FOR = ("password", "passphrase", "token")
_FILE_BREAKS = str.maketrans("/.\\", "   ")
_WORD_BREAKS = str.maketrans(dict.fromkeys("\t\n\r\"'`,;()[]{}<>", " "))
_NAME_BREAKS = str.maketrans(dict.fromkeys("\t\n/;&,?", " "))

_cleaned: dict[str, str] = {}


def clean_text(text: str) -> str:
    """Remove the secrets that can be recognised in free text: in URLs, SQL and connection strings, and by name."""
    if len(text) < SHORTEST_TOKEN:
        if " " in text:
            if text.replace(" ", "").replace("_", "").isalnum() and "earer " not in text and "EARER " not in text:
                return text
        elif text.replace("_", "").replace("-", "").replace(".", "").isalnum():
            return text
    cleaned = _cleaned.get(text)
    if cleaned is None:
        cleaned = _without_secrets(text)
        if len(_cleaned) >= _MAX_REMEMBERED:
            _cleaned.clear()
        if len(text) <= MAX_TEXT:
            _cleaned[text] = cleaned
    return cleaned


def _without_secrets(text: str) -> str:
    if len(text) > 2 * MAX_TEXT:
        text = text[: 2 * MAX_TEXT]
        start, _, last_word = text.rpartition(" ")
        # Half a URL or a login can't be recognised.
        text = start + " …" if ":" in last_word else text
    for opening in _OPENINGS:
        start, found, _ = text.partition(opening)
        text = f"{start}{found}?" if found else text
    if "://" in text:
        text = _with_clean_urls(text)
    if "/" in text:
        words = text.split(" ")
        text = " ".join(map(_as_part_of_url, ["", *words], words))
    if "@" in text:
        text = _without_logins(text)
    if " " in text or "\n" in text:
        text = _without_literals(text)
    elif text.endswith("'") and text.partition("='")[0].replace(".", "_").isidentifier():
        text = _as_query(text)
    # An ODBC connection string is often quoted for a URL.
    signs = text.replace(":", "=").replace("%3D", "  =").replace("%3d", "  =")
    text = _cut_at_secret(text, signs.split("="), _ends_in_secret_name)
    if text[:1] == "-" or "--" in text or " -" in text or "'-" in text or '"-' in text:
        text = _cut_at_secret(text, text.replace("\t", " ").replace("\n", " ").split(" "), _is_secret_option)
    words = text.translate(_WORD_BREAKS).split(" ")
    if len(words) > 1:
        text = _without_announced_values(text, words)
    for before, word in zip(["", *words], words, strict=False):
        is_login = before == "Basic" and len(word) >= 8 and not len(word) % 4 and word[1:].lower() != word[1:]
        if is_login or (word.startswith(_SIGNATURE_VERSIONS) and len(word) > _SIGNATURE_LENGTH):
            text = text.replace(word, "?")
        elif word.count(":") >= 4 and _is_pgpass(fields := word.split(":")):
            text = text.replace(word, ":".join([*fields[:4], "?"]))
        elif len(word) >= SHORTEST_TOKEN and "://" not in word:
            for piece in word.replace(":", "=").split("="):
                # Of a file's path, a part that is merely random is most often a temporary name.
                parts = filter(has_token_prefix, piece.translate(_FILE_BREAKS).split(" "))
                for token in [piece] if looks_like_token(piece) else parts:
                    text = text.replace(token, "?")
    return text


def _is_pgpass(fields: list[str]) -> bool:
    """host:port:database:user:password. An IPv6 address has no such words."""
    has_port = fields[1] == "*" or (fields[1].isdigit() and len(fields[1]) >= 4)
    return has_port and bool("".join(fields[2:4]).strip("0123456789abcdefABCDEF"))


def _with_clean_urls(text: str) -> str:
    """A space ends a URL, except in the password of a connection string."""
    words = text.split(" ")
    for at, word in enumerate(words):
        if "://" not in word:
            continue
        words[at] = clean_url(word)
        place = word.partition("://")[2]
        port = place.rpartition("]")[2].partition(":")[2].rstrip(".,:;)'\"")
        is_cut_login = port[:1].isalpha() and not ("@" in place or "/" in place) and "@" in "".join(words[at + 1 :])
        if is_cut_login:
            return " ".join([*words[:at], word.partition("://")[0] + "://?"])
        has_settings = words[at] != word and (word.startswith("jdbc:") or ";" in word.rstrip(";"))
        if has_settings and at + 1 < len(words):
            return " ".join([*words[: at + 1], "?"])
    return " ".join(words)


def _as_part_of_url(before: str, word: str) -> str:
    """A request's target, or a URL with no scheme."""
    host, slash, path = word.partition("/")
    if not slash or "://" in word:
        return word
    # An image's name has a colon before its tag.
    has_port = host.partition(":")[2].isdigit()
    is_url = ((has_port or host.endswith(_DOMAINS)) and ":" not in path) if host else before in _METHODS
    if is_url:
        # A route's placeholders, such as {id}, pass for words.
        return host + clean_path(slash + path)
    return word.partition("?")[0] + "?" if "=" in path.partition("?")[2] else word


def _without_announced_values(text: str, words: list[str]) -> str:
    """Where no "=" or ":" comes between a secret and its name: password 'x', <password>x and mysql -px."""
    position = 0
    options: tuple[str, ...] = ()
    before, before_end = "", 0
    for word in words:
        if word:
            if options and (option := _option_in(word, options)):
                return text[: position + len(option)] + (" ?" if word == option else "?")
            if _is_value_of(before, text[before_end:position], word):
                return text[:position] + "?"
            options += _options_of(word)
            if before in _TAKE_A_LOGIN and "/" in word[1:]:
                return text[:position] + "?"
            if word not in ("is", "was", "is:", "was:"):
                before, before_end = word, position + len(word)
        position += len(word) + 1
    return text


def _options_of(program: str) -> tuple[str, ...]:
    return _PASSWORD_OPTIONS.get(program.rpartition("/")[2], ())


def _option_in(word: str, options: tuple[str, ...]) -> str:
    """The one that `word` gives. A short option's value may follow with no space."""
    is_cluster = word[:1] == "-" and word[1:].isalpha() and len(word) <= _LONGEST_CLUSTER
    if is_cluster and word[:2] not in options and f"-{word[-1]}" in options:
        # As in curl -su.
        return word
    return next((each for each in options if each == word.partition("=")[0] or each == word[:2]), "")


def _is_value_of(name: str, gap: str, word: str) -> bool:
    is_mixed = len(word) >= 6 and not word.isalpha() and any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    # A quote by itself closes the name.
    is_quoted = gap == ">" or gap[1:].endswith(("'", '"'))
    if not (is_mixed or is_quoted) or not name.replace("_", "").replace("-", "").replace(".", "").isalnum():
        return False
    if name.lower() in _VAGUE_NAMES:
        return is_mixed and len(word) >= 16 and word.isalnum()
    return is_secret_name(name)


def _without_logins(text: str) -> str:
    """Connection strings with no scheme: Go's user:password@tcp(host)/db, and Oracle's user/password@host."""
    for address in ("@tcp(", "@unix(", "@(", "@/"):
        login, found, rest = text.rpartition(address)
        if found and ":" in login and "://" not in login:
            # The password may hold spaces.
            return f"{login.partition(':')[0]}:?{found}{rest}"
    words = text.split(" ")
    for at, word in enumerate(words):
        login, _, place = word.rpartition("@")
        is_image = place.startswith("sha256:")
        if not is_image and (":" in login or login.count("/") == 1) and "://" not in login and login[:1] not in "@/":
            prefix = ":".join(login.split(":")[:3]) + ":" if login.startswith("jdbc:oracle:") else ""
            words[at] = f"{prefix}?@{place}"
    return " ".join(words)


def _without_literals(text: str) -> str:
    """From where a text turns into SQL, it is kept as a query would be."""
    lower = text.lower() if text.isascii() else "".join([char.lower()[0] for char in text])
    words, position = lower.translate(_WORD_BREAKS).split(" "), 0
    for at, word in enumerate(words):
        if word in _BEFORE_LITERALS:
            has_literal = any(f"{sign}'" in lower[position:] for sign in " =(,")
            if has_literal or not {*words[at + 1 :]}.isdisjoint(_STATEMENTS.get(word, ())):
                return text[:position] + _as_query(text[position:])
        position += len(word) + 1
    compared = [at + 1 for at in map(lower.find, _COMPARISONS) if at >= 0]
    return text[: min(compared)] + _as_query(text[min(compared) :]) if compared else text


def _as_query(text: str) -> str:
    sql = load("jobtrace.record.redaction.sql")
    return "?" if sql is None else str(sql.sanitise(text)[0])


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
    # A prompt says whose it is: "Password for user etl:".
    prompt, found, owner = piece.rpartition(" for ")
    if found and owner.count(" ") <= 1 and prompt.lower().endswith(_ASKED_FOR):
        return True
    return is_secret_name(piece.rstrip("\"' \\").translate(_NAME_BREAKS).rpartition(" ")[2])


def _is_secret_option(word: object) -> bool:
    """Whether the next word of a command line is a secret. The quotes are those of a list that was printed."""
    if not isinstance(word, str) or "=" in word:
        return False
    # Go's and Java's programs give a long option one dash.
    bare = word.strip("[\"',")
    return is_secret_name(bare if bare[:1] == "-" else bare.partition("--")[2])


def clean_attributes(attributes: "Mapping[str, object]") -> dict[str, object]:
    """Keep plain values and flat lists of them. Any other object is named by its type, and never asked to print."""
    cleaned: dict[str, object] = {}
    for key, value in attributes.items():
        if value is None or len(cleaned) == _MAX_ITEMS:
            continue
        if _holds_a_secret(key, value):
            cleaned[clean_text(key) if "=" in key else key] = "?"
        elif type(value) in (list, tuple):
            cleaned[key] = _clean_list(value[:_MAX_ITEMS])  # type: ignore[index]
        else:
            cleaned[key] = _clean_value(value)
    return cleaned


def _holds_a_secret(key: str, value: object) -> bool:
    """A doubtful name isn't enough for so small a value, as in num_keys=5, pass_rate=0.9 and use_auth=True."""
    is_small = type(value) in (bool, int, float) and -10 < value < 10  # type: ignore[operator]
    return is_plainly_secret_name(key) if is_small and "=" not in key else is_secret_name(key)


def _clean_list(given: "Sequence[object]") -> "Sequence[object]":
    items: list[object] = []
    options: tuple[str, ...] = ()
    for before, item in zip(("", *given), given, strict=False):
        word = item if isinstance(item, str) else ""
        name = before if isinstance(before, str) else ""
        if name and (_is_secret_option(name) or _option_in(name, options) == name or _is_value_of(name, " ", word)):
            items.append("?")
        elif (option := _option_in(word, options)) and option != word:
            items.append(option + "?")
        else:
            items.append(_clean_value(item))
        options += _options_of(word)
    return items if len(set(map(type, items))) <= 1 else [str(item) for item in items]


def _clean_value(value: object) -> object:
    if isinstance(value, str):
        return clean_text(value)
    return value if isinstance(value, int | float) else f"<{type(value).__name__}>"
