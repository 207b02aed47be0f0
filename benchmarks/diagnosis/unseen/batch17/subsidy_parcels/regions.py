import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import registry


def hectares(outline):
    edges = itertools.pairwise([*outline, outline[0]])
    return abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges)) / 20_000


def payment(claim):
    rate = registry.holding(claim["holding"])["value"]
    return claim["holding"], round(rate * hectares(claim["outline"]))


def settle(path):
    with ThreadPoolExecutor(12) as threads:
        return list(threads.map(payment, json.loads(path.read_text())))
