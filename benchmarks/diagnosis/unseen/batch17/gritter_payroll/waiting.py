import functools
import os
import time

POLL_SECONDS = float(os.environ.get("POLL_SECONDS", "5"))


def until_done(status):
    @functools.wraps(status)
    def wrapper(*args):
        deadline = time.monotonic() + 600
        while (answer := status(*args))["state"] != "done":
            if time.monotonic() > deadline:
                raise TimeoutError(status.__name__)
            time.sleep(POLL_SECONDS)
        return answer

    return wrapper
