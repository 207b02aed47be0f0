import functools
import logging
import time

log = logging.getLogger("stages")


def stage(function):
    @functools.wraps(function)
    def wrapper(*args):
        started = time.monotonic()
        result = function(*args)
        log.info("%s took %.2f s", function.__name__, time.monotonic() - started)
        return result

    return wrapper
