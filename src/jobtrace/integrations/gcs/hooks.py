"""Names requests to Cloud Storage's JSON API by their paths. The span itself is that of the HTTP client."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from jobtrace.instrument import Arguments, Hook, Keywords, argument, exchange, wrap
from jobtrace.instrument.exchange import Operation

_BUCKETS = "/storage/v1/b/"
_ON_OBJECT = {"GET": "GetMetadata", "DELETE": "DeleteObject", "PATCH": "SetMetadata", "PUT": "SetMetadata"}
_ACTIONS = {"compose": "ComposeObject", "copyTo": "CopyObject", "rewriteTo": "CopyObject", "moveTo": "MoveObject"}
_IN_BUCKET_NAMES = "abcdefghijklmnopqrstuvwxyz0123456789-_."
# An upload has the object's name in its body, which is never read.
_uploading: ContextVar[str] = ContextVar("jobtrace.gcs.uploading", default="")


def attach(module: ModuleType) -> None:
    if _recognise not in exchange.recognisers:
        exchange.recognisers.append(_recognise)
    if module.__name__ == "gcsfs":
        wrap(module, "core.simple_upload", _upload_async)
        for name in ("_initiate_upload", "_upload_chunk"):
            wrap(module, f"core.GCSFile.{name}", _upload(lambda file: getattr(file, "key", "")))
    else:
        wrap(module, "Blob._do_upload", _upload(_name_of))
        writes = _upload(lambda writer: _name_of(getattr(writer, "_blob", None)))
        wrap(module, "fileio.BlobWriter._upload_chunks_from_buffer", writes)


def _name_of(blob: object) -> object:
    return getattr(blob, "name", "")


def _upload(key_of: Callable[[object], object]) -> Hook:
    def hook(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
        token = _uploading.set(str(key_of(instance)))
        try:
            return wrapped(*args, **kwargs)
        finally:
            _uploading.reset(token)

    return hook


async def _upload_async(wrapped: Callable[..., Any], _: None, args: Arguments, kwargs: Keywords) -> Any:
    token = _uploading.set(str(argument(args, kwargs, 2, "key", "")))
    try:
        return await wrapped(*args, **kwargs)
    finally:
        # The collector closes an abandoned coroutine in another context.
        with suppress(ValueError):
            _uploading.reset(token)


def _recognise(method: str, target: str) -> Operation | None:
    path, _, query = target.partition("?")
    if path == "/batch/storage/v1":
        return Operation("gcs", "GCS", "Batch")
    mode, found, rest = path.partition(_BUCKETS)
    if not found or mode not in ("", "/download", "/upload"):
        return None
    bucket, collection, key, action, *_ = *rest.split("/", 4), "", "", ""
    if bucket.strip(_IN_BUCKET_NAMES):
        return None
    name: str | None
    if mode == "/upload":
        name, key = "PutObject", _parameter(query, "name") or _uploading.get()
    elif not collection:
        name = "GetBucket" if method == "GET" else None
    elif collection != "o":
        name = None
    elif not key:
        name, key = "ListObjects", _parameter(query, "prefix")
    elif action:
        name = _ACTIONS.get(action)
    else:
        name = "GetObject" if mode or _parameter(query, "alt") == "media" else _ON_OBJECT.get(method)
    return None if name is None else Operation("gcs", "GCS", name, bucket, unquote(key))


def _parameter(query: str, name: str) -> str:
    return f"&{query}".partition(f"&{name}=")[2].partition("&")[0]
