import json
from pathlib import Path

from caching import cached


class Catalogue:
    def __init__(self, path, **cache_options):
        self.path = Path(path)
        self.plan = cached(self._read, **cache_options)

    def _read(self, name):
        return json.loads(self.path.read_text())[name]

    def price(self, record):
        plan = self.plan(record["plan"])
        return plan["zones"][record["zone"]][record["kind"]] * record["units"]


def rated(records, catalogue):
    for record in records:
        yield {**record, "cents": catalogue.price(record)}
