"""Recognises a secret by the name that it goes under, or by its look. The only list of such names."""

_ANYWHERE = (
    *("password", "passwd", "passphrase", "pwd", "secret", "authorization", "credential", "cookie", "signature"),
    *("dockerconfigjson", "jsessionid", "phpsessid"),
)
_WORDS = {"auth", "bearer", "creds", "dsn", "hmac", "jwt", "keys", "otp", "pass", "pem", "psk", "pw", "sas", "sig"}
_WORDS |= {"authcode", "cred", "csrf", "cvv", "mnemonic", "passcode", "passw", "psw", "pswd", "pword", "ssn", "totp"}
_WORDS |= {"xsrf"}
# As in TOKENPROD, but not in tokenizer, or in the plural, which counts a language model's.
_BEGINNINGS, _ORDINARY_BEGINNINGS = ("apikey", "token"), ("tokeni", "tokens")
# Only as a name's last word: GITHUB_PAT, but not pin_memory.
_LAST_WORDS = {"pat", "pin", "sessionid"}
# As in accesstoken and dbpass, but not in monkey and bypass.
_ENDINGS = ("token", "dsn", "auth", "pass", "pw", "key")
_ORDINARY_ENDINGS = (
    *("bandpass", "bypass", "compass", "highpass", "lowpass", "multipass", "overpass", "surpass"),
    *("donkey", "hockey", "hotkey", "jockey", "monkey", "turkey", "turnkey", "whiskey"),
)
# Names of two words, neither of which is enough.
_PAIRS = (
    *("access code", "mfa code", "recovery code", "security code", "verification code", "code verifier"),
    *("access tokens", "api tokens", "auth tokens", "refresh tokens", "client assertion", "saml response"),
    *("card number", "credit card", "seed phrase", "session id"),
)
# A key of these sorts names a thing, and opens nothing.
_PLAIN_KEYS = {"asset", "cache", "foreign", "group", "job", "join", "message", "object", "op", "partition", "public"}
_PLAIN_KEYS |= {"routing", "row", "run", "s3", "shard", "sort", "step", "task"}
# Columns, when written as one word: orderkey.
_COLUMN_KEYS = {"cust", "date", "dist", "order", "part", "surrogate", "unique"}
# A name that ends like this describes a secret, and doesn't hold one.
_DESCRIPTIONS = {"column", "columns", "count", "length", "limit", "method", "rate", "size", "ttl", "type", "usage"}
_TOKEN_PREFIXES = (
    *("AKIA", "ASIA", "AIza", "eyJ", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "hf_", "hvs."),
    *("pypi-Ag", "sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "xapp-", "xoxb-", "xoxp-", "ya29."),
    *("AGE-SECRET-KEY-", "NRAK-", "PMAK-", "xkeysib-", "xoxa-", "xoxe-", "xoxr-", "xoxs-"),
)
# Ordinary names begin like these too, so they count only before a long run of letters and digits.
_WEAK_PREFIXES = (
    *("dapi", "dckr_pat_", "dop_v1_", "glsa_", "gsk_", "key-", "lsv2_pt_", "npm_", "pnu_", "pplx-", "pul-"),
    *("rubygems_", "sbp_", "shpat_", "shpca_", "shpss_", "xai-"),
)
_AWS_SECRET_LENGTH, _LONGEST_PART = 40, 10
SHORTEST_TOKEN = 20


def words_of(name: str) -> list[str]:
    """The runs of letters and digits, split again where a capital begins a word: AWSSecretKey has three."""
    words, start = [], 0
    for at, (before, char, after) in enumerate(zip(f" {name}", f"{name} ", f"{name[1:]}  ", strict=False)):
        if not char.isalnum() or (char.isupper() and (not before.isupper() or after.islower())):
            words.append(name[start:at])
            start = at + (not char.isalnum())
    return [word for word in words if word]


def is_plainly_secret_name(name: str) -> bool:
    return any(map(name.lower().__contains__, _ANYWHERE))


def is_secret_name(name: str) -> bool:
    if is_plainly_secret_name(name):
        return True
    words = [word.lower() for word in words_of(name[-200:])]
    if not words or words[-1] in _DESCRIPTIONS:
        return False
    if words[-1] in _LAST_WORDS:
        return True
    for before, word in zip(["", *words], words, strict=False):
        word = word.rstrip("0123456789")
        if word in ("key", "keys"):
            if before not in _PLAIN_KEYS:
                return True
        elif word in _WORDS or f"{before} {word}" in _PAIRS or _is_a_compound_secret(word):
            return True
    return False


def _is_a_compound_secret(word: str) -> bool:
    if word.startswith(_BEGINNINGS) and not word.startswith(_ORDINARY_BEGINNINGS):
        return True
    is_plain_key = word.endswith("key") and (word[:-3] in _PLAIN_KEYS or word[:-3] in _COLUMN_KEYS)
    return word.endswith(_ENDINGS) and not (is_plain_key or word.endswith(_ORDINARY_ENDINGS))


def has_token_prefix(word: str) -> bool:
    return word.startswith((*_TOKEN_PREFIXES, *_WEAK_PREFIXES)) and looks_like_token(word)


def looks_like_token(word: str) -> bool:
    """Whether it begins as a service's tokens do, or mixes capitals, small letters and digits at random."""
    if len(word) < SHORTEST_TOKEN:
        return False
    if word.startswith(_TOKEN_PREFIXES) and (word.lower() != word or any(map(str.isdigit, word))):
        return True
    if word.startswith(_WEAK_PREFIXES):
        bodies = [part[-SHORTEST_TOKEN:] for part in word.split("-") if len(part) >= SHORTEST_TOKEN]
        if any(body.isalnum() and not body.isalpha() and not body.isdigit() for body in bodies):
            return True
    if word.lower() == word or word.upper() == word:
        return False
    may_be_aws_secret = len(word) == _AWS_SECRET_LENGTH and word.replace("/", "").replace("+", "").isalnum()
    if may_be_aws_secret and min(sum(map(str.isupper, word)), sum(map(str.islower, word))) >= len(word) // 4:
        return True
    if _is_joined_name(word):
        return False
    # Random text breaks into pieces of two or three characters, and a name into words.
    pieces = words_of(word)
    short = [piece for piece in pieces if not piece.isdigit() and (len(piece) < 3 or not piece.isalpha())]
    return len(short) >= 3 and 2 * len(short) >= len(pieces)


def _is_joined_name(word: str) -> bool:
    """Such as resnet50_lr0.01_bs64_v2. Such breaks are rare in a token, and so is a word after one."""
    parts = word.split("_" if word.count("_") >= 2 else "-")
    if len(parts) < 3 or max(map(len, parts)) > _LONGEST_PART:
        return False
    if word.count("_") < 2:
        # Generated passwords come in groups between hyphens too, so there it takes two whole words.
        return sum(part.isalpha() and part[1:].islower() and len(part) >= 6 for part in parts) >= 2
    return any(part[:4].isalpha() and part[1:4].islower() and len(part) >= 4 for part in parts)
