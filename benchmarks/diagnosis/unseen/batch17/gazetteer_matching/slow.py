"""Match the electoral roll's addresses to the gazetteer, and count them by ward."""

import subprocess
import sys
from pathlib import Path

from matching import Matcher


def match():
    addresses = Path("addresses.txt").read_text().splitlines()
    places = Matcher("gazetteer.csv").match(addresses)
    with open("matched.csv", "w") as file:
        file.writelines(f"{place[0]},{place[1]}\n" for place in places if place)


def main():
    subprocess.run([sys.executable, __file__, "match"], check=True)
    counts = subprocess.check_output("cut -d, -f2 matched.csv | sort | uniq -c", shell=True, text=True).splitlines()
    print(len(counts), "wards", sum(int(line.split()[0]) for line in counts), "addresses")


if __name__ == "__main__":
    match() if sys.argv[1:] == ["match"] else main()
