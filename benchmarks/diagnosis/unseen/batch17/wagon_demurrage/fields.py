import functools
from datetime import datetime

from dateutil import parser


def nullable(convert):
    @functools.wraps(convert)
    def wrapper(text):
        text = text.strip()
        return None if text in ("", "NULL", "-") else convert(text)

    return wrapper


@nullable
def code(text):
    return text.upper()


@nullable
def any_timestamp(text):
    return parser.parse(text)


@nullable
def iso_timestamp(text):
    return datetime.fromisoformat(text)


TYPES = {"code": code, "timestamp": any_timestamp, "iso": iso_timestamp}


def typed(rows, schema):
    converters = {column: TYPES[kind] for column, kind in schema.items()}
    for row in rows:
        yield {column: convert(row[column]) for column, convert in converters.items()}
