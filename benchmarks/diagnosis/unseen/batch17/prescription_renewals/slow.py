"""Ask the surgery to renew the prescriptions that are about to run out."""

import csv
import subprocess
import sys
from pathlib import Path

HORIZON = 350


def due(path):
    runs_out = {}
    with open(path) as file:
        for patient, day, supply in csv.reader(file):
            runs_out[patient] = max(runs_out.get(patient, 0), int(day) + int(supply))
    return [patient for patient, day in runs_out.items() if day < HORIZON]


def main():
    Path("due.txt").write_text("\n".join(due("issues.csv")))
    subprocess.run([sys.executable, "send.py"], check=True)


if __name__ == "__main__":
    main()
