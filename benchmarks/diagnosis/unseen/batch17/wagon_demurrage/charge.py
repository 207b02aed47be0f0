import csv
import functools
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from fields import typed

FREE_HOURS = 48


def charge_yard(schema, path):
    with path.open() as source, path.with_suffix(".charges").open("w") as out:
        writer = csv.writer(out)
        writer.writerow(["keeper", "month", "charge"])
        for stay in typed(csv.DictReader(source), schema):
            hours = (stay["released"] - stay["placed"]).total_seconds() / 3600
            if hours > FREE_HOURS:
                writer.writerow([stay["keeper"], stay["released"].month, round((hours - FREE_HOURS) * 1.8, 2)])


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(functools.partial(charge_yard, json.loads(sys.argv[1])), sorted(Path("yards").glob("*.csv"))))
