import functools
import logging

log = logging.getLogger("calls")


def traced(function):
    @functools.wraps(function)
    def wrapper(*args):
        result = function(*args)
        log.debug("%s%r -> %r", function.__name__, args, result)
        return result

    return wrapper
