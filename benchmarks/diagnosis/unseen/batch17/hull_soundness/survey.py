import csv
import logging
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import signals

if __name__ == "__main__":
    logging.basicConfig(filename="survey.log", level=logging.INFO)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool, open("plates.csv", "w") as file:
        csv.writer(file).writerows(pool.map(signals.measure, sorted(Path("echoes").iterdir())))
