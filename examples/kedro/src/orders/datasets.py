import time

from kedro.io import AbstractDataset


class RemoteOrders(AbstractDataset):
    """Stands for a table behind a slow link."""

    def __init__(self, seconds):
        self._seconds = seconds

    def load(self):
        time.sleep(self._seconds)
        return [{"customer": number % 7, "cents": number * 13} for number in range(1000)]

    def save(self, data):
        raise NotImplementedError("orders are read-only")

    def _describe(self):
        return {"seconds": self._seconds}
