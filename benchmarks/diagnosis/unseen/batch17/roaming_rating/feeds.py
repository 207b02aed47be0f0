import gzip
import json


def records(path):
    with gzip.open(path, "rt") as file:
        for line in file:
            yield json.loads(line)


def billable(records):
    seen = set()
    for record in records:
        if record["units"] and record["id"] not in seen:
            seen.add(record["id"])
            yield record
