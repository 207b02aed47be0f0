"""The span of one gRPC call. Messages, metadata and a status's details are never read."""

import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from jobtrace.core import network_names
from jobtrace.instrument import Arguments, Keywords, clean_text, guarded, names
from jobtrace.instrument.outgoing import RunsTheProgram
from jobtrace.instrument.remote import Description, RemoteCall

_CODES = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED"),
    *("INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"),
)
CANCELLED = 1
# These frameworks talk to their own processes, whose work is in the trace. A call would hide what it waited for.
_FRAMEWORKS = (b"/api.DagsterApi/", b"/ray.")
_TARGET = "_jobtrace_target"
_MOST_TARGETS = 1000
# gRPC connects in its C core, and open channels to one target share a connection. By target, a channel that is open.
_open: "weakref.WeakValueDictionary[bytes, Any]" = weakref.WeakValueDictionary()
_unconnected: set[bytes] = set()


class Call(RemoteCall):
    def settle(self, code: int, is_stream: bool = False) -> None:
        """Cancelling is how a program leaves a stream, and no failure."""
        self.set(network_names.GRPC_STATUS, code)
        if code and not (is_stream and code == CANCELLED):
            self.error = _CODES[code] if 0 < code < len(_CODES) else "UNKNOWN"
            self.set(names.ERROR_TYPE, self.error)
            self.may_pass = code in network_names.GRPC_MAY_PASS
            if code == network_names.GRPC_THROTTLED:
                self.set(network_names.THROTTLED, True)


class Upload(Call, RunsTheProgram):
    """A call whose requests come from the program's iterator."""


@lru_cache(1024)
def _describe(target: bytes, method: bytes) -> Description | None:
    if method.startswith(_FRAMEWORKS):
        return None
    name = clean_text(method.decode("utf-8", "replace").lstrip("/"))
    service, _, procedure = name.rpartition("/")
    attributes: dict[str, object] = {
        network_names.RPC_SYSTEM: "grpc",
        network_names.RPC_SERVICE: service,
        network_names.RPC_METHOD: procedure,
    }
    return Description(name, *server_of(target.decode("utf-8", "replace")), attributes)


def server_of(target: str) -> tuple[str, int]:
    """Of a target such as host:443, dns:///host, ipv4:10.0.0.1:80,10.0.0.2:80 or unix:/run/socket."""
    target = target.rpartition("@")[2].partition("?")[0]
    if target.startswith(("unix:", "unix-abstract:")):
        return clean_text(target), 0
    place = target.rpartition("/")[2].partition(",")[0]
    for scheme in ("dns:", "ipv4:", "ipv6:"):
        place = place.removeprefix(scheme)
    host, _, port = place.rpartition(":")
    if host and port.isdecimal() and (":" not in host or host.endswith("]")):
        return host.strip("[]"), int(port)
    return place.strip("[]"), 0


@guarded
def note_channel(channel: object, target: object) -> bytes:
    """Returns the target as calls are given it."""
    encoded = target if isinstance(target, bytes) else str(target).encode()
    vars(channel)[_TARGET] = encoded
    if _open.setdefault(encoded, channel) is channel and len(_unconnected) < _MOST_TARGETS:
        _unconnected.add(encoded)
    return encoded


def close_channel(wrapped: Callable[..., Any], channel: Any, args: Arguments, kwargs: Keywords) -> Any:
    if _open.get(target := vars(channel).get(_TARGET, b"")) is channel:
        _open.pop(target, None)
    return wrapped(*args, **kwargs)


@guarded
def begin(target: bytes, method: bytes, kind: type[Call] = Call) -> Call | None:
    description = _describe(target, method)
    if description is None:
        return None
    call = kind(description)
    if not call.is_wanted():
        return None
    call.attempt()
    if target in _unconnected:
        _unconnected.discard(target)
        call.add(network_names.CONNECTIONS, 1)
    return call
