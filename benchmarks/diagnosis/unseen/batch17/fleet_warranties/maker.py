import functools
import os
import time

import requests

FINAL = {int(status) for status in os.environ.get("FINAL_STATUSES", "401,403").split(",")}
session = requests.Session()


def persistent(call):
    @functools.wraps(call)
    def wrapper(*args):
        for pause in (0.2, 0.4, 0.8, None):
            try:
                return call(*args)
            except requests.HTTPError as error:
                if pause is None or error.response.status_code in FINAL:
                    raise
            time.sleep(pause)

    return wrapper


def optional(call):
    @functools.wraps(call)
    def wrapper(*args):
        try:
            return call(*args)
        except requests.HTTPError as error:
            if error.response.status_code != 404:
                raise
            return None

    return wrapper


@persistent
def fetch(path):
    reply = session.get(os.environ["API_URL"] + path, timeout=10)
    reply.raise_for_status()
    return reply.json()["items"][0]


def vehicle(van):
    return fetch(f"/vehicles?ids={van}")


@optional
def extension(van):
    return fetch(f"/extensions/{van}")
