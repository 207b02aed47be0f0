"""What is said of Django when a trace is read."""
