"""The one place where a user's file becomes text, and JSON or YAML documents."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jobtrace.core.model import JobtraceError

MAX_BYTES = 1 << 30
MAX_YAML_CHARACTERS = 64 << 20
_MAX_YAML_DEPTH = 100
_BESIDE_OUTPUT = re.compile(r"^(?:\$(?: |\r?$)|(?:\w+: )?[Ww]arning: ).*", re.MULTILINE)
_SPACE = re.compile(r"[\s\ufeff]*")


def read_text(path: str | Path) -> str:
    """A file's text; "-" is standard input. It may be gzipped, and UTF-8 or, as PowerShell writes it, UTF-16."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(path, "rb") as file:
                _refuse_oversized(path, Path(path).stat().st_size)
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise JobtraceError(f"can't read {path}: {error.strerror}") from error
    return decode(data, str(path))


def decode(data: bytes, name: str) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise JobtraceError(f"{name} is a damaged gzip file: {error}") from error
    _refuse_oversized(name, len(data))
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        # Unlike bytes.decode, this lets a file end in the middle of a character.
        return codecs.getincrementaldecoder("utf-16" if is_utf16 else json.detect_encoding(data))().decode(data)
    except UnicodeDecodeError as error:
        raise JobtraceError(f"{name} isn't UTF-8 text (see byte {error.start}); save it as UTF-8") from error


def _refuse_oversized(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise JobtraceError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB")


def json_documents(text: str, name: str) -> Iterator[Any]:
    """One document, or several in a row as in JSON lines."""
    decoder = json.JSONDecoder()
    position = _skip_space(text, 0)
    if position == len(text):
        raise JobtraceError(f"{name} is empty")
    while position < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at")
            raise JobtraceError(f"{name} isn't valid JSON: {problem} at line {error.lineno}") from error
        except (RecursionError, ValueError) as error:
            raise JobtraceError(f"{name} holds JSON that is nested too deeply, or a number that is too long") from error
        yield document
        position = _skip_space(text, position)


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def read_json_documents(path: str | Path) -> Iterator[Any]:
    return json_documents(read_text(path), str(path))


def read_json_or_yaml(path: str | Path) -> Iterator[Any]:
    return json_or_yaml(read_output(path), str(path))


def read_output(path: str | Path) -> str:
    """What a command printed, without the warnings and the shell's prompts that were saved with it."""
    return _BESIDE_OUTPUT.sub("", read_text(path))


def json_or_yaml(text: str, name: str) -> Iterator[Any]:
    start = _skip_space(text, 0)
    return json_documents(text, name) if text[start : start + 1] in "{[" else _yaml_documents(text, name)


def _appended(document: Any) -> Iterator[Any]:
    """Outputs that were appended to one file with no "---" parse as one mapping, whose keys come round again."""
    if document.id != "mapping":
        yield document
        return
    pairs: dict[str, Any] = {}
    for key, value in document.value:
        if str(key.value) in pairs:
            yield type(document)(document.tag, list(pairs.values()))
            pairs = {}
        pairs[str(key.value)] = key, value
    yield type(document)(document.tag, list(pairs.values()))


def _yaml_documents(text: str, name: str) -> Iterator[Any]:
    """With JSON's types: a time stays text."""
    import yaml

    if len(text) > MAX_YAML_CHARACTERS:
        raise JobtraceError(f"{name} is larger than the limit of {MAX_YAML_CHARACTERS >> 20} MiB for YAML; save JSON")

    class Loader(yaml.CSafeLoader):
        pass

    # YAML 1.1 gives a bare "=" a type of its own.
    for kind in ("timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda loader, node: node.value)
    try:
        depth = 0
        for event in yaml.parse(text, Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            # Aliases can multiply a small file without bound, and the C parser's stack has no guard.
            if depth > _MAX_YAML_DEPTH or isinstance(event, yaml.AliasEvent):
                raise JobtraceError(f"{name} has YAML aliases, or is nested too deeply; save it as JSON")
        loader = Loader(text)
        for document in yaml.compose_all(text, Loader):
            yield from map(loader.construct_document, _appended(document))
    except (yaml.YAMLError, ValueError) as error:
        line = f" (see line {mark.line + 1})" if (mark := getattr(error, "problem_mark", None)) else ""
        raise JobtraceError(f"{name} is neither valid JSON nor valid YAML{line}") from error
