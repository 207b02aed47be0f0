from concurrent.futures import ThreadPoolExecutor

import numpy as np
import society

HERDS = 8


def interval(herd):
    rng = np.random.default_rng(herd["id"])
    yields = rng.gamma(40, 200 + herd["value"], 900)
    medians = [np.median(rng.choice(yields, (200, len(yields))), axis=1) for _ in range(22)]
    return {"herd": herd["id"], "range": np.percentile(medians, [5, 95]).round().tolist()}


def evaluate(breed):
    with ThreadPoolExecutor(HERDS) as threads:
        herds = list(threads.map(society.request, (f"/herds?ids={breed * HERDS + n}" for n in range(HERDS))))
    indexes = [interval(herd) for herd in herds]
    society.request(f"/indexes/{breed}", indexes)
    return indexes
