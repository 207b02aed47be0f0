"""Measure a hull's plates from ultrasound echoes, and list the thinnest."""

import subprocess
import sys


def main():
    subprocess.run([sys.executable, "survey.py"], check=True)
    ranked = subprocess.check_output("sort -t, -k2,2g plates.csv", shell=True, text=True).splitlines()
    print("thinnest:", *(line.split(",")[0] for line in ranked[:3]))


if __name__ == "__main__":
    main()
