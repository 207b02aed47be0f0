"""Where a person can look at a trace."""

import os

from jobtrace.store.web import without_secrets


def trace_link(trace_id: str) -> str | None:
    """The run's page in Grafana, or else in Jaeger. None when neither address is set."""
    pages = {"JOBTRACE_GRAFANA_URL": "/d/jobtrace-run?var-trace_id=", "JOBTRACE_JAEGER_URL": "/trace/"}
    for variable, page in pages.items():
        if address := os.environ.get(variable, "").strip():
            return without_secrets(address).rstrip("/") + page + trace_id
    return None
