"""Pure functions from a scheduler's own stamps to spans."""
