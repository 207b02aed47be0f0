# On a wait for a loader whose dataset is an IterableDataset.
IS_ITERABLE = "jobtrace.torch.iterable"
