"""Work out the area payment that is due to each holding."""

import collections
import csv
import multiprocessing
from pathlib import Path

import regions


def main():
    due = collections.Counter()
    with multiprocessing.Pool(2) as pool:
        for payments in pool.imap(regions.settle, sorted(Path("claims").iterdir())):
            for holding, amount in payments:
                due[holding] += amount
    with open("payments.csv", "w") as file:
        csv.writer(file).writerows(sorted(due.items()))
    print(len(due), "holdings", due.total())


if __name__ == "__main__":
    main()
