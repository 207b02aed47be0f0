import copy
import functools


def cached(load, *, isolate=True):
    """Remember what `load` returns. With `isolate`, callers can't spoil each other's values."""
    values = {}

    @functools.wraps(load)
    def lookup(key):
        if key not in values:
            values[key] = load(key)
        return copy.deepcopy(values[key]) if isolate else values[key]

    return lookup
