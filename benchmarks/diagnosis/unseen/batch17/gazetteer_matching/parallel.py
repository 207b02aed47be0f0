from concurrent.futures import ProcessPoolExecutor

_installed = {}


def _install(function):
    _installed["function"] = function


def _call(batch):
    return _installed["function"](batch)


def spread(function, items, size=1200, resident=False):
    batches = [items[at : at + size] for at in range(0, len(items), size)]
    options = {}
    if resident:
        options = {"initializer": _install, "initargs": (function,)}
        function = _call
    with ProcessPoolExecutor(2, **options) as pool:
        for results in pool.map(function, batches):
            yield from results
