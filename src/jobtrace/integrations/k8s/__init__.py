"""Kubernetes: API calls, the context that goes into pods, and the timelines of the Jobs that a program makes."""
