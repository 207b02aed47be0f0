import json
import sys
from concurrent.futures import ThreadPoolExecutor

import maker


def cover(van):
    limit = maker.vehicle(van)["value"] * 1000 + 100_000
    if van % 3 == 0 and (extra := maker.extension(van)):
        limit += extra["value"] * 1000
    return limit


if __name__ == "__main__":
    with ThreadPoolExecutor(8) as pool:
        json.dump(list(pool.map(cover, json.load(sys.stdin))), sys.stdout)
