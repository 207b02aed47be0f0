import os
import subprocess
import sys

import pytest

from jobtrace.cli import checks
from jobtrace.core.manifest import Library
from tests.support import needs
from tests.support.jobs import REPOSITORY
from tests.support.otlp import Receiver

# Importing every library of the manifests takes many seconds.
WITH_ONE_LIBRARY = """
from jobtrace.core import registry
for manifest in registry.manifests():
    manifest.tested = [library for library in manifest.tested if library.distribution == "psycopg2"]
from jobtrace.cli import main
main()
"""


def doctor(jobs, python=sys.executable, **options):
    result = jobs.command(python, "-c", WITH_ONE_LIBRARY, "doctor", **{"JOBTRACE": None, **options})
    assert result.stderr == ""
    return " ".join(result.stdout.split())


def test_a_sound_set_up_has_no_faults_and_is_left_as_it_was(jobs):
    with Receiver() as receiver:
        text = doctor(jobs, **receiver.environ)
    for part in ("ok start-up: JOBTRACE=1 works", "ok journal folder", "ok endpoint", "ok psycopg2 2.", "No faults"):
        assert part in text
    assert not jobs.journals.path.exists()


def test_each_fault_comes_with_its_remedy(jobs):
    dead = f"http://127.0.0.1:{needs.free_port()}"
    folder = jobs.write("file", "") / "journals"
    text = doctor(jobs, code=1, JOBTRACE_DIR=folder, TRACEPARENT="nonsense", OTEL_EXPORTER_OTLP_ENDPOINT=dead)
    for part in ("FAULT settings: ignoring TRACEPARENT", "FAULT journal folder", "FAULT endpoint", "3 faults"):
        assert part in text
    assert text.count("Try:") >= 3


def test_a_misspelt_integration_is_named(monkeypatch):
    monkeypatch.setenv("JOBTRACE_DISABLE", "sqlite, http, google.cloud, threading")
    [check] = checks._disabled()
    assert (check.found, check.advice) == ("no integration is named sqlite", "Did you mean sqlite3?")


def test_a_limit_that_only_a_later_clean_up_would_read_is_checked(jobs):
    assert "FAULT settings: ignoring JOBTRACE_KEEP_MB" in doctor(jobs, code=1, JOBTRACE_KEEP_MB="1G")


def test_an_environment_that_only_has_jobtrace_on_its_path_is_a_fault(jobs):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", jobs.folder / "bare"], check=True)
    path = os.pathsep.join([str(REPOSITORY / "src"), *filter(None, sys.path)])
    text = doctor(jobs, jobs.folder / "bare/bin/python", code=1, PYTHONPATH=path)
    assert "FAULT start-up: JOBTRACE=1 does nothing: its .pth file is missing" in text


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("class SyncByteStream: pass\nclass AsyncByteStream: pass", "without spans for httpx.Async"),
        ("raise ImportError('no libc')", "no libc"),
    ],
)
def test_a_library_that_has_changed_or_is_broken_is_named(jobs, monkeypatch, source, found):
    monkeypatch.setenv("PYTHONPATH", str(jobs.write("site/httpx.py", source).parent))
    check = checks.check_library(Library("httpx", "0.27", ("httpx",)), "99.0")
    assert check.level == "warn" and found in check.found and check.advice
