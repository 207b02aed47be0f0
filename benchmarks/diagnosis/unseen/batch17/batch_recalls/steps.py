import functools
import gc
import logging
import time

log = logging.getLogger("steps")
settings = {"release_memory": True}


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        started = time.monotonic()
        result = function(*args)
        log.info("%s took %.3f s", function.__name__, time.monotonic() - started)
        return result

    return wrapper


def tidy(function):
    @functools.wraps(function)
    def wrapper(*args):
        try:
            return function(*args)
        finally:
            if settings["release_memory"]:
                gc.collect()

    return wrapper


def step(function):
    return logged(tidy(function))
