"""A signal handler, a finaliser or the collector may call into the recorder in the middle of its own work."""

from collections import Counter
from pathlib import Path

import pytest

from jobtrace.core import names
from tests.support import needs
from tests.support.envs import jobtrace_alone
from tests.support.jobs import Jobs

PROGRAM = Path(__file__).with_name("interrupted.py")
WORK = Counter({"call": 3, "large": 1, "larger": 1, "SELECT": 4, "after": 1})
HANDLED = Counter({"handled": 3, "SELECT": 3, "call": 3})


def calls_in(trace):
    counted = Counter()
    for span in trace.spans:
        # A child that a handler forks goes on with the same work, in a journal of its own.
        if span.name in WORK + HANDLED and span.resource is trace.root.resource:
            counted[span.name] += int(span.number(names.COUNT, 1))
    return counted


def trials(jobs, handler):
    result = jobs.command(jobs.python, PROGRAM, handler, JOBTRACE_SERVICE=1, PYTHONWARNINGS="ignore")
    assert result.stderr == ""
    # The last trial finds no point left to interrupt.
    last = f"trial {int(result.stdout)}"
    traces = [trace for trace in jobs.traces() if trace.name not in (last, "warming up")]
    assert len(traces) == int(result.stdout) - 1 > 500
    assert not [(trace.name, trace.notes) for trace in traces if trace.notes]
    return traces


@pytest.mark.parametrize(("handler", "added"), [("record", HANDLED), ("join", HANDLED), ("fork", Counter())])
def test_nothing_is_lost_or_doubled_whatever_the_point(jobs, handler, added):
    if handler == "join":
        needs.heavy("a thread for every point")
    for trace in trials(jobs, handler):
        assert (calls_in(trace), trace.status) == (WORK + added, "ok"), trace.name
        assert not [span for span in trace.spans if span.flag(names.PLACEHOLDER)], trace.name


@pytest.mark.parametrize("version", ["3.10", "3.14t", "3.15"])
def test_the_same_on_other_pythons(tmp_path, version):
    needs.heavy("another Python")
    for trace in trials(Jobs(tmp_path, jobtrace_alone(version)), "record"):
        assert calls_in(trace) == WORK + HANDLED, trace.name


def test_a_handler_that_raises_spoils_nothing_that_follows(jobs):
    for trace in trials(jobs, "throw"):
        assert calls_in(trace)["after"] == 1, trace.name


def test_what_a_handler_records_before_it_leaves_is_kept(jobs):
    for trace in trials(jobs, "leave"):
        assert calls_in(trace) >= HANDLED, trace.name


@pytest.mark.parametrize(
    ("first_use", "loading"),
    [
        ("import json", "jobtrace"),
        ("jobtrace.span('first')", "jobtrace"),
        ("jobtrace.span('first')(len)", "decorating.py"),
        ("sqlite3.connect(':memory:').execute('SELECT 2')", "sql/__init__.py"),
        ("sqlite3.connect(':memory:').execute('SELECT 2')", "re/__init__.py"),
    ],
)
def test_a_handler_may_interrupt_the_loading_of_what_it_uses(jobs, first_use, loading):
    result = jobs.run(f"""
        import jobtrace, os, sys
        {"import sqlite3" if "sqlite3" in first_use else ""}

        def handler(frame, event, argument):
            if frame.f_code.co_name != "<module>" or {loading!r} not in frame.f_code.co_filename:
                return None
            with jobtrace.span("handled", text="SELECT 'a' FROM b"), jobtrace.run("inner"):
                jobtrace.span("decorated")(len)("")
                if "sqlite3" in globals():
                    sqlite3.connect(":memory:").execute("SELECT 1")
            handled.append(jobtrace.carrier())
            return handler

        handled = []
        sys.settrace(handler)
        {first_use}
        sys.settrace(None)
        with jobtrace.span("after"):
            print(len(handled) > 5)
    """)
    assert (result.stdout, result.stderr) == ("True\n", "")
    assert sum(calls_in(trace)["after"] for trace in jobs.traces()) == 1


def test_real_signals_and_collections(every):
    result = every.run("""
        import gc, jobtrace, signal, sqlite3
        database, made = sqlite3.connect(":memory:"), []

        def beat(*details):
            made.append(None)
            with jobtrace.span("handled"):
                pass

        def on_alarm(*details):
            beat()
            signal.setitimer(signal.ITIMER_REAL, 0.0003)

        beat()
        gc.callbacks.append(beat)
        gc.set_threshold(50)
        signal.signal(signal.SIGALRM, on_alarm)
        on_alarm()
        for number in range(3000):
            database.execute(f"SELECT 1 AS c{number}")
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        gc.callbacks.clear()
        print(len(made))
    """)
    assert result.stderr == ""
    assert calls_in(every.trace()) == {"handled": int(result.stdout), "SELECT": 3000}


def test_a_heartbeat_as_a_journal_opens_leaves_its_header_first(jobs):
    program = """
    import os, threading
    from jobtrace.record.journal.writer import Journal
    from jobtrace.record.runtime import runtime
    class Watched(list):
        def append(self, journal):
            super().append(journal)
            self.beat = threading.Thread(target=journal.record, args=("alive", 1))
            self.beat.start(), self.beat.join(0.05)
    runtime.journals = Watched()
    journal = Journal(os.getcwd(), "a" * 32, "job", {})
    runtime.journals.beat.join(), journal.close()
    print(open(journal.path).read())
    """
    header, beat, *_ = jobs.run(program, JOBTRACE=None).stdout.splitlines()
    assert (header[:12], beat) == ('{"jobtrace":', '["alive",1]')
