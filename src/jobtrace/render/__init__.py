"""Traces and explanations, for the terminal and the browser."""
