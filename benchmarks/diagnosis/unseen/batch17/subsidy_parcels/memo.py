import functools
import os
import threading

PER_KEY = os.environ.get("CACHE_LOCKING") == "key"


def memoized(function):
    """A cache that never asks twice, even from several threads."""
    values, locks = {}, {}

    @functools.wraps(function)
    def wrapper(key):
        lock = locks.setdefault(key if PER_KEY else None, threading.Lock())
        with lock:
            if key not in values:
                values[key] = function(key)
            return values[key]

    return wrapper
