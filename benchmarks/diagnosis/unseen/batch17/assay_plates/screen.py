import csv
from pathlib import Path

import curves
import workers


def slopes(paths):
    for plate in workers.each(curves.fit_plate, paths):
        yield from plate


if __name__ == "__main__":
    with open("slopes.csv", "w") as file:
        csv.writer(file).writerows(slopes(sorted(Path("plates").iterdir())))
