"""Real programs with planted causes, to check that `explain` finds them and gets their seconds right."""
