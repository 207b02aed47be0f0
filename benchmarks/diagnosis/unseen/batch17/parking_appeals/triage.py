import collections
import json
import logging
import multiprocessing
import sys
from pathlib import Path

import grounds


def borough(path):
    with path.open() as file:
        return collections.Counter(grounds.classify(json.loads(line)) for line in file)


if __name__ == "__main__":
    logging.basicConfig(stream=sys.stdout, level=sys.argv[1], format="%(asctime)s %(process)d %(message)s")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        counts = sum(pool.imap(borough, sorted(Path("appeals").iterdir())), collections.Counter())
    Path("grounds.json").write_text(json.dumps(counts))
