"""What live tracing and the importer both make of a Dagster run's record, tags and events.

Dagster's objects are read by their attributes, so nothing here imports it. Messages and run config are never read.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from jobtrace.core import ids
from jobtrace.integrations.dagster_ import names

TRACE_TAG = "jobtrace/trace_id"
ORIGIN_TAG = "jobtrace/origin"

# The values of names.DAGSTER_WAIT, and the spans that have them.
FOR_LAUNCH, FOR_SLOT, FOR_RETRY = "run_queue", "slot", "retry"
QUEUED, SLOT_WAIT = "queued", "waiting for a slot"

IN_PROCESS, MULTIPROCESS, KUBERNETES = "in_process", "multiprocess", "k8s_job_executor"
EXECUTORS = {"InProcessExecutor": IN_PROCESS, "MultiprocessExecutor": MULTIPROCESS, "K8sStepHandler": KUBERNETES}
RUN_ERRORS = {"PIPELINE_FAILURE": "the run failed", "PIPELINE_CANCELED": "the run was canceled"}
STEP_OUTCOMES = {"STEP_SUCCESS": "success", "STEP_FAILURE": "failure", "STEP_UP_FOR_RETRY": "retry"}
CUT_SHORT = "the run ended before this step did"
MAX_LINKS = 128

_TAGS = {
    "dagster/sensor_name": "jobtrace.dagster.sensor",
    "dagster/schedule_name": "jobtrace.dagster.schedule",
    "dagster/tick": "jobtrace.dagster.tick",
    "dagster/backfill": "jobtrace.dagster.backfill",
    "dagster/partition": "jobtrace.dagster.partition",
    "dagster/code_location": "jobtrace.dagster.code_location",
    "dagster/retry_number": "jobtrace.dagster.retry_number",
}
# Dagster's wrappers around what the user's code raised.
_WRAPPERS = ("Dagster", "RetryRequested")
_MAX_ASSETS = 20


def error_type(event: Any) -> str:
    """The class of what made a step fail or retry."""
    if event.event_type_value not in ("STEP_FAILURE", "STEP_UP_FOR_RETRY"):
        return ""
    error = event.event_specific_data.error
    while error is not None and error.cause is not None and (error.cls_name or "").startswith(_WRAPPERS):
        error = error.cause
    return (error and error.cls_name) or "the step failed"


def run_name(run: Any) -> str:
    return f"dagster run {run.job_name}"


def step_name(key: str) -> str:
    return f"step {key}"


def describe(run: Any) -> dict[str, object]:
    found = {attribute: run.tags.get(tag) for tag, attribute in _TAGS.items()}
    found |= {names.RUN_ID: run.run_id, names.RUN_NAME: run.job_name, "jobtrace.dagster.parent_run": run.parent_run_id}
    return {names.SYSTEM: names.DAGSTER, **{key: value for key, value in found.items() if value}}


def describe_step(key: str, attempt: int, asset_keys: Iterable[Any]) -> dict[str, object]:
    attributes: dict[str, object] = {names.ROLE: names.STEP, names.SYSTEM: names.DAGSTER, names.DAGSTER_STEP: key}
    attributes[names.DAGSTER_ATTEMPT] = attempt
    assets = sorted({asset.to_user_string() for asset in asset_keys if asset is not None})
    return {**attributes, "jobtrace.dagster.assets": assets[:_MAX_ASSETS]} if assets else attributes


def run_span_id(trace_id: str, run_id: str, adopted: bool) -> str:
    """It follows from the run's id and tag, so that a later run can link to it."""
    return ids.derived_span_id(trace_id, "dagster run", run_id) if adopted else ids.implied_root_id(trace_id)


def traceparent_of(run_id: str, tags: Mapping[str, str]) -> str:
    hashed, tagged = ids.trace_id_of_run(run_id), tags.get(TRACE_TAG, "")
    trace_id = tagged if _is_id(tagged, 32) else hashed
    return f"00-{trace_id}-{run_span_id(trace_id, run_id, trace_id != hashed)}-01"


def origin_of(run: Any, parent: Any) -> tuple[str, str] | None:
    """The trace id and span id of what caused a run. `parent` is the run that it retries, if that still exists."""
    origin = run.tags.get(ORIGIN_TAG, "")
    if run.parent_run_id:
        origin = traceparent_of(run.parent_run_id, parent.tags if parent is not None else {})
    fields = origin.split("-")
    return (fields[1], fields[2]) if len(fields) == 4 and _is_id(fields[1], 32) and _is_id(fields[2], 16) else None


def _is_id(text: str, length: int) -> bool:
    return len(text) == length and not text.strip("0123456789abcdef")
