"""A loop's waits for its DataLoader. Only the dataset's class is read."""

import sys
from types import ModuleType
from typing import Any

from jobtrace.core import names
from jobtrace.instrument import OpenSpan, inside, wrap
from jobtrace.integrations.torch_.names import IS_ITERABLE


def attach(module: ModuleType) -> None:
    wrap(module, "DataLoader.__iter__", inside(_start))
    wrap(module, "_BaseDataLoaderIter.__next__", inside(_next_batch))


class _Wait(OpenSpan):
    def __init__(self, what: str, stage: str, dataset: Any, workers: int) -> None:
        while type(dataset).__name__ == "Subset" and "dataset" in vars(dataset):
            dataset = dataset.dataset
        source = type(dataset).__name__
        attributes: dict[str, object] = {names.CATEGORY: names.BLOCKED, names.SYSTEM: "torch", names.STAGE: stage}
        attributes.update({names.INPUT_SOURCE: source, names.INPUT_WORKERS: int(workers)})
        if isinstance(dataset, sys.modules["torch.utils.data.dataset"].IterableDataset):
            attributes[IS_ITERABLE] = True
        super().__init__(f"{what} {source}", attributes, key=(stage, source, workers))

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, StopIteration):
            super().fail(error)


def _start(loader: Any, *call: object) -> OpenSpan:
    return _Wait("start loading", names.INPUT_START, loader.dataset, loader.num_workers)


def _next_batch(iterator: Any, *call: object) -> OpenSpan:
    return _Wait("next batch of", names.INPUT_BATCH, iterator._dataset, iterator._num_workers)
