"""The recorder's inner parts, for the integrations that come with jobtrace. Each loads on first use."""

from jobtrace.instrument import _on_first_use

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record import patching as patching
    from jobtrace.record import system as system
    from jobtrace.record.compat import event_loops as event_loops
    from jobtrace.record.compat.real import os as os
    from jobtrace.record.compat.real import read_part as read_part
    from jobtrace.record.compat.real import time as time
    from jobtrace.record.context import traceparent as traceparent
    from jobtrace.record.finished_spans import write_spans as write_spans
    from jobtrace.record.journal.outbox import exporter_names as exporter_names
    from jobtrace.record.journal.writer import Journal as Journal
    from jobtrace.record.patching import hide_own_frames as hide_own_frames
    from jobtrace.record.process import lifecycle as lifecycle
    from jobtrace.record.process.placement import parse_traceparent as parse_traceparent
    from jobtrace.record.redaction.text import clean_attributes as clean_attributes
    from jobtrace.record.redaction.urls import clean_path as clean_path
    from jobtrace.record.redaction.urls import clean_url as clean_url
    from jobtrace.record.runs import add_alias as add_alias
    from jobtrace.record.runtime import runtime as runtime
    from jobtrace.record.runtime import warn as warn
    from jobtrace.record.settings import CONTEXT_VARIABLES as CONTEXT_VARIABLES
    from jobtrace.record.settings import Settings as Settings
    from jobtrace.record.settings import flag as flag
    from jobtrace.record.spans import WHOLE_CALLS as WHOLE_CALLS
    from jobtrace.record.spans import active_span as active_span
    from jobtrace.record.spans import elsewhere as elsewhere
    from jobtrace.record.stdlib import spawns as spawns
    from jobtrace.record.stdlib.children import is_command as is_command
    from jobtrace.record.stdlib.pools import trace_executor as trace_executor
    from jobtrace.record.stdlib.spawns import Spawn as Spawn
    from jobtrace.record.stdlib.threads import unwrappers as unwrappers
    from jobtrace.record.thread_state import ThreadState as ThreadState
    from jobtrace.record.thread_state import per_thread as per_thread
else:
    __getattr__ = _on_first_use(
        globals(),
        {
            "record": "patching system",
            "record.compat": "event_loops",
            "record.compat.real": "os read_part time",
            "record.context": "traceparent",
            "record.finished_spans": "write_spans",
            "record.journal.outbox": "exporter_names",
            "record.journal.writer": "Journal",
            "record.patching": "hide_own_frames",
            "record.process": "lifecycle",
            "record.process.placement": "parse_traceparent",
            "record.redaction.text": "clean_attributes",
            "record.redaction.urls": "clean_path clean_url",
            "record.runs": "add_alias",
            "record.runtime": "runtime warn",
            "record.settings": "CONTEXT_VARIABLES Settings flag",
            "record.spans": "WHOLE_CALLS active_span elsewhere",
            "record.thread_state": "ThreadState per_thread",
            "record.stdlib": "spawns",
            "record.stdlib.children": "is_command",
            "record.stdlib.pools": "trace_executor",
            "record.stdlib.spawns": "Spawn",
            "record.stdlib.threads": "unwrappers",
        },
    )
