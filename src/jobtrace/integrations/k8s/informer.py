"""Follows one kind of object with a list and then a watch, for as long as it takes.

It reads plain JSON, since the client's models cost far more and differ between versions. Its requests
bypass the client's own method, so they get no spans and take no connection from the program.
"""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

Raw = dict[str, Any]

_PAGE = 250
_WATCH_S = 300
_LONGEST_PAUSE_S = 5
_PAUSE_AFTER_REFUSAL_S = 60
_FORBIDDEN = 403
_GONE = 410


class ApiFailure(Exception):
    """`status` is 0 when there was no usable answer."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Collection:
    """The objects of one kind, in one namespace or in all ("")."""

    def __init__(self, api_client: Any, kind: str, namespace: str, selectors: Mapping[str, str]) -> None:
        # A program that uses kubernetes_asyncio loads this module too, and must not pay for the other client.
        from kubernetes.client.rest import RESTClientObject

        self.kind = kind
        self._configuration = api_client.configuration
        self._headers = dict(api_client.default_headers)
        self._pool = RESTClientObject(self._configuration).pool_manager
        group = "apis/batch/v1" if kind == "jobs" else "api/v1"
        scope = f"namespaces/{quote(namespace, safe='')}/" if namespace else ""
        self._url = f"{self._configuration.host.rstrip('/')}/{group}/{scope}{kind}"
        self._selectors = selectors
        self._reply: Any = None
        # Where a watch should go on from.
        self.version = ""

    def _credentials(self) -> dict[str, str]:
        """Asked for each time, because that is what renews a token. It may run the user's own code."""
        try:
            settings = self._configuration.auth_settings().values()
        except Exception as error:
            raise ApiFailure(0, f"{type(error).__name__} while renewing the credentials") from error
        return {item["key"]: item["value"] for item in settings if item["value"]}

    def _get(self, read_timeout: float, **query: object) -> Iterator[bytes]:
        try:
            self._reply = reply = self._pool.request(
                "GET",
                f"{self._url}?{urlencode({**self._selectors, **query})}",
                headers={**self._headers, **self._credentials(), "Accept": "application/json"},
                timeout=urllib3.Timeout(connect=10, read=read_timeout),
                retries=False,
                preload_content=False,
            )
            try:
                if reply.status != 200:
                    raise ApiFailure(reply.status, f"HTTP {reply.status} {reply.reason}")
                yield from reply.stream(1 << 16)
                reply.release_conn()
            finally:
                reply.close()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ApiFailure(0, type(error).__name__) from error

    def list(self) -> Iterator[Raw]:
        query: dict[str, object] = {"limit": _PAGE}
        while True:
            page = _document(b"".join(self._get(70, **query)))
            yield from page.get("items") or ()
            metadata = page.get("metadata") or {}
            if not metadata.get("continue"):
                self.version = metadata.get("resourceVersion", "")
                return
            query["continue"] = metadata["continue"]

    def watch(self) -> Iterator[tuple[Raw, bool]]:
        """Each changed object, and whether it was deleted."""
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_S}
        rest = b""
        for piece in self._get(_WATCH_S + 30, resourceVersion=self.version, **query):
            *lines, rest = (rest + piece).split(b"\n")
            for change in map(_document, filter(None, lines)):
                raw = change.get("object") or {}
                if change.get("type") == "ERROR":
                    raise ApiFailure(raw.get("code", 0), f"HTTP {raw.get('code')} {raw.get('reason')}")
                if change.get("type") != "BOOKMARK":
                    yield raw, change.get("type") == "DELETED"
                self.version = raw.get("metadata", {}).get("resourceVersion", self.version)

    def interrupt(self) -> None:
        """Wake the thread that is waiting for a reply. Closing the reply would wait for that thread instead."""
        try:
            socket.socket.shutdown(self._reply.connection.sock, socket.SHUT_RDWR)
        except (AttributeError, TypeError, OSError):
            pass


def _document(data: bytes) -> Raw:
    try:
        document = json.loads(data)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise ApiFailure(0, "the answer isn't that of a Kubernetes API server")
    return document


def follow(
    collection: Collection,
    stop: threading.Event,
    on_list: Callable[[Iterator[Raw]], None],
    on_change: Callable[[Raw, bool], None],
    on_failure: Callable[[ApiFailure], None],
) -> None:
    """After a lost connection, go on from the last version seen. List again only if the server no longer has it."""
    pause = 0.1
    while not stop.is_set():
        try:
            if not collection.version:
                on_list(collection.list())
            for raw, deleted in collection.watch():
                on_change(raw, deleted)
                pause = 0.1
                if stop.is_set():
                    return
        except ApiFailure as failure:
            # 504 is also how a server whose storage was restored says that it has never had this version.
            if failure.status in (_GONE, _FORBIDDEN, 504):
                collection.version = ""
            if failure.status != _GONE and not stop.is_set():
                on_failure(failure)
            pause = _PAUSE_AFTER_REFUSAL_S if failure.status == _FORBIDDEN else min(2 * pause, _LONGEST_PAUSE_S)
        stop.wait(pause)
