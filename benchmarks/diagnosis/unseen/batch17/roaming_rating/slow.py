"""Rate roaming usage and write each line's total."""

import csv
import itertools
import subprocess

import feeds
import plans


def totals(path):
    with open(path) as file:
        for line, rows in itertools.groupby(csv.reader(file), key=lambda row: row[0]):
            yield line, sum(int(row[2]) for row in rows)


def main():
    catalogue = plans.Catalogue("plans.json")
    usage = plans.rated(feeds.billable(feeds.records("usage.jsonl.gz")), catalogue)
    with open("rated.csv", "w") as file:
        csv.writer(file).writerows((record["line"], record["kind"], record["cents"]) for record in usage)
    subprocess.run("sort -t, -k1,1n rated.csv > by_line.csv", shell=True, check=True)
    bills = dict(totals("by_line.csv"))
    print(len(bills), "lines", sum(bills.values()), "cents")


if __name__ == "__main__":
    main()
