"""List the vans that have driven past their warranty."""

import json
import subprocess
import sys

import pandas as pd


def main():
    vans = pd.read_csv("trips.csv").groupby("van").sum()
    answer = subprocess.check_output([sys.executable, "cover.py"], input=json.dumps(vans.index.tolist()), text=True)
    vans["limit"] = json.loads(answer)
    lapsed = vans[vans["km"] > vans["limit"]]
    lapsed.to_csv("lapsed.csv")
    print(len(lapsed), "of", len(vans), "vans are out of warranty")


if __name__ == "__main__":
    main()
