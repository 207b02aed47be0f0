"""Starts a traced Python to see what happens in it: the command line itself is never traced."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

_TIMEOUT_S = 120
_PROGRAM = """
import sys
started = "jobtrace.record.boot.interpreter" in sys.modules
import importlib, json, os
if started and ("JOBTRACE_KEEP_DAYS" in os.environ or "JOBTRACE_KEEP_MB" in os.environ):
    from jobtrace.record.journal import retention
    retention.limits(os.environ)
if sys.argv[1:]:
    import jobtrace
    jobtrace.install()
    from jobtrace.record.patching import missing_hooks
    for name in sys.argv[1:]:
        importlib.import_module(name)
else:
    missing_hooks = []
print("\\n" + json.dumps([started, missing_hooks]))
"""


@dataclass
class Probe:
    # Whether JOBTRACE=1 alone turned tracing on.
    started: bool = False
    missing_hooks: list[str] = field(default_factory=list)
    # The line that jobtrace printed there, if any.
    warning: str = ""
    # Why the process failed, if it did.
    failure: str = ""


def probe(python: str, modules: Sequence[str] = (), keep_settings: bool = False) -> Probe:
    """Import `modules` under tracing. Nothing is sent, and no run is left in the user's folder."""
    dropped = ("_JOBTRACE",) if keep_settings else ("_JOBTRACE", "JOBTRACE", "OTEL_", "TRACEPARENT")
    environ = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    try:
        with tempfile.TemporaryDirectory(prefix="jobtrace-doctor-") as folder:
            environ.update(JOBTRACE="1", JOBTRACE_DIR=folder, OTEL_TRACES_EXPORTER="none")
            result = subprocess.run(
                [python, "-c", _PROGRAM, *modules],
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TIMEOUT_S,
            )
    except subprocess.TimeoutExpired:
        return Probe(failure=f"it had not ended after {_TIMEOUT_S} s")
    except OSError as error:
        return Probe(failure=error.strerror or str(error))
    complaints = result.stderr.strip().splitlines()
    warning = next((line.removeprefix("jobtrace: ") for line in complaints if line.startswith("jobtrace: ")), "")
    answers = [line for line in result.stdout.splitlines() if line.startswith(("[true, [", "[false, ["))]
    if result.returncode or not answers:
        return Probe(warning=warning, failure=complaints[-1] if complaints else f"exit code {result.returncode}")
    started, missing_hooks = json.loads(answers[-1])
    return Probe(started, sorted(set(missing_hooks)), warning)
