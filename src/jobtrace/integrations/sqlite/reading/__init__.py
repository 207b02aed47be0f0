"""What is said of SQLite when a trace is read."""
