"""Find the bags that never reached a belt, and ask the airlines where they are."""

import csv
import json
from pathlib import Path

import bridge
from tracing import Tracer

AT_ONCE = 50


def missing(path):
    last = {}
    with open(path) as file:
        for bag, point, _ in csv.reader(file):
            last[bag] = point
    return [bag for bag, point in last.items() if point != "belt"]


def main():
    bags = missing("scans.csv")
    found = bridge.run(Tracer(AT_ONCE).trace_all(bags))
    Path("traced.json").write_text(json.dumps(found))
    print(len(found), "bags traced")


if __name__ == "__main__":
    main()
