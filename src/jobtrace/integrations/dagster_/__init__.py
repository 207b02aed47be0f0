"""Dagster: runs, launchers, executors and steps. `hooks` has the table of every place that is patched."""
