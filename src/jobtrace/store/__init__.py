"""Where traces are read from: journals, backends and files."""
