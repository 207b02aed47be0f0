"""Deposit the month's new titles with the national library."""

import json
from concurrent.futures import ProcessPoolExecutor

import shards

WORKERS = 6


def main():
    with open("titles.jsonl") as file:
        parts = shards.split(map(json.loads, file), WORKERS, key=lambda title: title["isbn"])
    with ProcessPoolExecutor(WORKERS) as pool:
        accepted = sum(pool.map(shards.deposit_shard, parts))
    print(accepted, "titles deposited")


if __name__ == "__main__":
    main()
