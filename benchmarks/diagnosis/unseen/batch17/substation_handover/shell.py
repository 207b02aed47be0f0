import functools
import logging
import subprocess

log = logging.getLogger("shell")


def announced(function):
    @functools.wraps(function)
    def wrapper(command):
        log.info("running %s", command)
        return function(command)

    return wrapper


@announced
def sh(command):
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True, capture_output=True, text=True).stdout
