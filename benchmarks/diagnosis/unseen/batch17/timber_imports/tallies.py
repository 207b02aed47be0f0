import csv
import itertools
import math


def logs(path):
    with open(path) as file:
        for row in csv.DictReader(file):
            yield row["port"], row["species"], float(row["length"]) * float(row["girth"]) ** 2 / (4 * math.pi)


def parcels(logs):
    for (port, species), group in itertools.groupby(logs, key=lambda log: log[:2]):
        yield {"port": port, "species": species, "volume": sum(log[2] for log in group)}
