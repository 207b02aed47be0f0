"""uvloop, whose event loop is written in C."""
