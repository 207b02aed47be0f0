"""Recorded Jobs, and any number of copies of them."""

import json
from pathlib import Path

DATA = Path(__file__).parents[1] / "k8s" / "data"


def recorded(name="lagging"):
    """A Job, its Pod and their Events, as {"job": ..., "pod": ..., "events": [...]}."""
    return json.loads((DATA / f"k8s-job-{name}.json").read_text())


def copies(count):
    """The lagging Job under `count` names and UIDs."""
    original = recorded()
    text = json.dumps(original)
    uids = [each["metadata"]["uid"] for each in (original["job"], original["pod"], *original["events"])]
    for number in range(count):
        copy = text.replace("j500", f"j{number}")
        for uid in uids:
            copy = copy.replace(uid, f"{number:08x}{uid[8:]}")
        yield json.loads(copy)


def objects_of(record):
    return [("jobs", record["job"]), ("pods", record["pod"]), *(("events", event) for event in record["events"])]
