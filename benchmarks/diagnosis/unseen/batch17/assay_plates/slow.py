"""Fit the day's dose-response plates and shortlist the active compounds."""

import subprocess
import sys


def main():
    subprocess.run([sys.executable, "screen.py"], check=True)
    ranked = subprocess.check_output("sort -t, -k2,2g slopes.csv", shell=True, text=True).splitlines()
    hits = [line for line in ranked if float(line.split(",")[1]) < -5]
    with open("shortlist.csv", "w") as file:
        file.write("\n".join(hits))
    print(len(hits), "of", len(ranked), "compounds are active")


if __name__ == "__main__":
    main()
