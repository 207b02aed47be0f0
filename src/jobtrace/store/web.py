"""Words for what went wrong with an HTTP request, with no credentials in them."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import requests


def without_secrets(url: str) -> str:
    """The URL with no user, password or query."""
    return re.sub(r"^([^/]*//)?.*@", r"\1", url).partition("?")[0]


def is_web_page(response: "requests.Response") -> bool:
    return "html" in response.headers.get("Content-Type", "").lower()


def failure_of(error: Exception) -> str:
    """An exception's own text can hold the URL's query or a header's value."""
    # Not at the top, since `jobtrace run` comes here only to print a link.
    import requests

    if isinstance(error, requests.exceptions.SSLError):
        return "failed the TLS handshake"
    if isinstance(error, requests.Timeout):
        return "didn't answer in time"
    if isinstance(error, requests.exceptions.InvalidHeader | UnicodeError):
        return "can't be sent these headers: one holds a character that HTTP forbids"
    if isinstance(error, ValueError):
        return "isn't a URL that starts with http:// or https://"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.strerror and isinstance(cause.errno, int):
            return f"can't be reached ({cause.strerror})"
        cause = cause.__cause__ or cause.__context__
    return f"can't be reached ({type(error).__name__})"
