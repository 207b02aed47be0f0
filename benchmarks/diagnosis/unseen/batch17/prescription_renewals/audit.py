import asyncio
import functools
import os

import urllib3

IN_THREAD = os.environ.get("AUDIT_IN_THREAD") == "1"
trail = urllib3.PoolManager(maxsize=32)


def record(entry):
    trail.request("POST", f"{os.environ['API_URL']}/audit", json=entry)


def audited(action):
    @functools.wraps(action)
    async def wrapper(http, patient):
        result = await action(http, patient)
        entry = {"action": action.__name__, "patient": patient}
        if IN_THREAD:
            await asyncio.to_thread(record, entry)
        else:
            record(entry)
        return result

    return wrapper
