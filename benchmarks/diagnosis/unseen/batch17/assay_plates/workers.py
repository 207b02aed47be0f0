import multiprocessing
import os

TASKS_PER_WORKER = int(os.environ.get("TASKS_PER_WORKER", "1"))


def each(function, items):
    """Map in workers that are replaced now and then, in case they leak."""
    context = multiprocessing.get_context("spawn")
    with context.Pool(2, maxtasksperchild=TASKS_PER_WORKER) as pool:
        yield from pool.imap(function, items)
