"""The programs that `jobtrace demo` traces."""
