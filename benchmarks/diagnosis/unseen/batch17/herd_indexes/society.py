import functools
import json
import os
import urllib.error
import urllib.request


def second_chance(call):
    @functools.wraps(call)
    def wrapper(*args):
        try:
            return call(*args)
        except urllib.error.URLError:
            return call(*args)

    return wrapper


@second_chance
def request(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(os.environ["API_URL"] + path, data, timeout=20) as reply:
        return json.load(reply)["items"][0]
