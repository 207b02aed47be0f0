"""The half that commands load. Nothing inside a job imports it."""
