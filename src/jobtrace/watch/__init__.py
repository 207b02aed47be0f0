"""Reads schedulers and their metrics from outside the job, for `jobtrace k8s watch` and `jobtrace import`."""
