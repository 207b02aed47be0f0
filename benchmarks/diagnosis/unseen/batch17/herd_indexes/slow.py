"""Estimate each dairy herd's median yield, and send it to its breed society."""

import json
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import breeds


def main():
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        indexes = [index for breed in pool.map(breeds.evaluate, range(8)) for index in breed]
    Path("indexes.json").write_text(json.dumps(indexes))
    print(len(indexes), "herds evaluated")


if __name__ == "__main__":
    main()
