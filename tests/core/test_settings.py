"""The variables, well-formed or not."""

import os
import stat

import pytest

from tests.support.jobs import tree

FAMILY = """
    import subprocess, sys
    subprocess.run([sys.executable, "-c", "print('child')"], check=True)
    print("parent")
"""


@pytest.mark.parametrize("value", ["1", "true", "YES", " On "])
def test_on(jobs, value):
    assert jobs.run("pass", JOBTRACE=value).stderr == ""
    assert tree(jobs.trace()) == "job.py"


@pytest.mark.parametrize("value", [None, "", "0", "False", "no", "OFF", " off "])
def test_off(jobs, value):
    assert jobs.run("pass", JOBTRACE=value).stderr == ""
    assert jobs.traces() == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRACEPARENT", "garbage"),
        ("TRACEPARENT", f"00-{'0' * 32}-{'1' * 16}-01"),
        ("TRACEPARENT", f"00-{'../' * 10}ab-{'1' * 16}-01"),
        ("JOBTRACE_SAMPLE", "maybe"),
        ("JOBTRACE_SERVICE", "2"),
        ("JOBTRACE_DB", "oracle"),
        ("JOBTRACE_FLUSH_TIMEOUT", "soon"),
        ("JOBTRACE_FLUSH_TIMEOUT", "-1"),
        ("JOBTRACE_FLUSH_TIMEOUT", "nan"),
        ("OTEL_RESOURCE_ATTRIBUTES", "no pairs"),
    ],
)
def test_a_malformed_value_costs_one_line_for_the_whole_tree(jobs, name, value):
    result = jobs.run(FAMILY, **{name: value})
    assert result.stdout == "child\nparent\n"
    [line] = result.stderr.splitlines()
    assert line.startswith(f"jobtrace: ignoring {name}: it must")
    assert tree(jobs.trace()) == "job.py\n  python -c\n    python -c"


def test_a_malformed_switch_leaves_tracing_off(jobs):
    [line] = jobs.run(FAMILY, JOBTRACE="enabled").stderr.splitlines()
    assert line.startswith("jobtrace: ignoring JOBTRACE: it must")
    assert jobs.traces() == []


def test_the_default_folder_is_the_users_state_folder_and_private(jobs):
    jobs.run(FAMILY, JOBTRACE_DIR=None, HOME=jobs.folder, XDG_STATE_HOME=None)
    folder = jobs.folder / ".local/state/jobtrace"
    assert len(list(folder.glob("*/*.jsonl"))) == 2
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {0o700, 0o600}


@pytest.mark.parametrize("home", [None, "/dev/null"])
def test_without_a_home_it_is_a_temporary_one(jobs, home):
    assert jobs.run("pass", JOBTRACE_DIR=None, HOME=home, XDG_STATE_HOME=None, TMPDIR=jobs.folder).stderr == ""
    assert len(list(jobs.folder.glob(f"jobtrace-{os.geteuid()}/*/*.jsonl"))) == 1


def test_a_relative_folder_stays_put_when_the_job_moves(jobs):
    jobs.run("\n    import os; os.mkdir('elsewhere'); os.chdir('elsewhere')" + FAMILY, JOBTRACE_DIR="journals")
    assert tree(jobs.trace()) == "job.py\n  python -c\n    python -c"


def test_jobtraces_own_command_is_no_run(jobs):
    jobs.cli("--version", JOBTRACE=1)
    assert jobs.traces() == []
