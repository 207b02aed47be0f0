"""What a request to the API server means, in the words of RBAC rules and audit logs."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch"}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")


class Route(NamedTuple):
    verb: str
    # Such as "jobs" or "pods/log". For a path outside the resource tree, such as /version, its first part.
    resource: str
    group: str = ""
    namespace: str = ""
    name: str = ""
    # Whether the reply goes on for as long as the caller listens.
    streams: bool = False
    dry_run: bool = False


def parse(method: str, url: str, query_params: Iterable[tuple[str, object]] = ()) -> Route:
    address = urlsplit(url)
    query = {key: str(value).lower() for key, value in (*parse_qsl(address.query), *query_params)}
    parts = [unquote(part) for part in address.path.split("/") if part]
    # A proxy such as Rancher's puts a path of its own in front.
    top = next((index for index, part in enumerate(parts) if part in ("api", "apis")), None)
    if top is None:
        return Route(method.lower(), parts[0] if parts else "/")
    group = "".join(parts[top + 1 : top + 2]) if parts[top] == "apis" else ""
    parts = parts[top + (3 if parts[top] == "apis" else 2) :]
    if not parts:
        return Route(method.lower(), "discovery", group)
    namespace = ""
    if parts[0] == "namespaces" and len(parts) > 2 and parts[2] not in _NAMESPACE_SUBRESOURCES:
        namespace, parts = parts[1], parts[2:]
    name = "".join(parts[1:2])
    watches = query.get("watch") in ("true", "1")
    if method == "GET":
        verb = "watch" if watches else "get" if name else "list"
    elif method == "DELETE":
        verb = "delete" if name else "deletecollection"
    else:
        verb = _VERBS.get(method, method.lower())
    streams = watches or query.get("follow") in ("true", "1")
    return Route(verb, "/".join(parts[0:3:2]), group, namespace, name, streams, "dryRun" in query)
