"""Charge wagon keepers for the time that their wagons stood in the yards."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

SCHEMA = {"wagon": "code", "keeper": "code", "placed": "timestamp", "released": "timestamp"}


def main():
    subprocess.run([sys.executable, "charge.py", json.dumps(SCHEMA)], check=True)
    charges = pd.concat(pd.read_csv(path) for path in sorted(Path("yards").glob("*.charges")))
    bills = charges.pivot_table(index="keeper", columns="month", values="charge", aggfunc="sum")
    bills.round(2).to_csv("bills.csv")
    subprocess.run(["tar", "czf", "evidence.tar.gz", "bills.csv", "yards/yard-0.charges"], check=True)
    print(len(bills), "keepers billed", round(charges["charge"].sum()))


if __name__ == "__main__":
    main()
