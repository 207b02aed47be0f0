import csv
import json
import logging
import sys
from pathlib import Path

import steps


class Lot:
    def __init__(self, number, kilos):
        self.number = number
        self.kilos = kilos
        self.used_in = []


@steps.step
def load(path):
    lots = {}
    with open(path) as file:
        for number, source, kilos in csv.reader(file):
            lots[number] = Lot(number, int(kilos))
            if source:
                lots[source].used_in.append(lots[number])
    return lots


@steps.step
def affected(lot):
    found = [lot]
    for member in found:
        found.extend(member.used_in)
    return found


@steps.step
def write_notice(found):
    rows = [{"lot": lot.number, "kilos": lot.kilos} for lot in found]
    Path("recalls", f"{found[0].number}.json").write_text(json.dumps(rows))


def main():
    logging.basicConfig(filename="genealogy.log", level=logging.INFO)
    steps.settings.update(json.loads(sys.argv[1]))
    lots = load("lots.csv")
    for number in Path("notices.txt").read_text().split():
        write_notice(affected(lots[number]))


if __name__ == "__main__":
    main()
