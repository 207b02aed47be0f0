import csv
import gzip
from concurrent.futures import ProcessPoolExecutor


def rows(path):
    with gzip.open(path, "rt") as file:
        yield from csv.DictReader(file)


def parallel(function, items, chunk=1):
    with ProcessPoolExecutor(2) as pool:
        yield from pool.map(function, items, chunksize=chunk)
