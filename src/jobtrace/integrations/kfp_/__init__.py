"""Kubeflow Pipelines: the inside of a task, and the local runner."""
