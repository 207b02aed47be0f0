"""Notebooks that run as jobs, under papermill, nbconvert or `jupyter execute`."""
