import gzip
import json
from datetime import datetime


def read(path):
    with gzip.open(path, "rt") as file:
        for line in file:
            tap = json.loads(line)
            yield tap["card"], tap["route"], datetime.fromisoformat(tap["at"])


def eligible(taps):
    for card, route, at in taps:
        if at.weekday() >= 5 or at.hour >= 9:
            yield card, route, at.date()
