import logging
from concurrent.futures import ThreadPoolExecutor

log = logging.getLogger("tasks")


def submitted(pool, function, items):
    for item in items:
        log.info("starting %s for %s", function.__name__, item)
        yield pool.submit(function, item)


def run_all(function, items, eager=False):
    with ThreadPoolExecutor(12) as pool:
        futures = submitted(pool, function, items)
        for future in list(futures) if eager else futures:
            yield future.result(timeout=60)
