"""Pure functions from a trace to its critical path, ledger and findings."""
