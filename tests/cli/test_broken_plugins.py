"""A plug-in with a mistake in it is left out, and costs neither the job nor the other commands."""

import pytest

JOB = "import sqlite3; print(sqlite3.connect(':memory:').execute('SELECT 1').fetchone())"


def plug_in(jobs, source):
    jobs.write("site/plug.py", f"from jobtrace.instrument import Manifest\n{source}")
    return {"PYTHONPATH": jobs.folder / "site", "JOBTRACE_PLUGINS": "plug"}


@pytest.mark.parametrize(
    "source",
    [
        "raise SystemExit('set PLUG_URL')",
        "MANIFEST = Manifest('plug', servers='plugd')",
        "MANIFEST = Manifest('plug', commands=['plug'])",
        "MANIFEST = Manifest('plug', plumbing=[None])",
    ],
)
def test_a_bad_manifest_is_one_line_in_the_job_and_one_note_in_the_commands(jobs, source):
    env = plug_in(jobs, source)
    result = jobs.run(JOB, **env)
    assert result.stdout == "(1,)\n"
    [line] = result.stderr.splitlines()
    assert "ignoring the plug-in plug" in line
    assert len([note for note in jobs.json("explain", **env)["notes"] if "can't be loaded" in note]) == 1


def test_a_command_that_cannot_be_loaded_leaves_the_others_listed(jobs):
    env = plug_in(jobs, "MANIFEST = Manifest('plug', commands={'mine': 'plug_command'})")
    jobs.write("site/plug_command.py", "1 / 0")
    assert "explain" in jobs.cli("--help", **env).stdout
    [line] = jobs.cli("mine", "--option", "word", code=1, **env).stderr.splitlines()
    assert "the command mine can't be loaded (ZeroDivisionError" in line


def test_a_broken_allocation_leaves_the_run_whole(jobs):
    env = plug_in(jobs, "MANIFEST = Manifest('plug', allocation='plug_absent')")
    jobs.cli("run", "--name", "nightly", "--", "true", **env, _JOBTRACE_STRICT=None)
    assert jobs.trace().name == "nightly"
