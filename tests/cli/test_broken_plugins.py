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


LIBRARY = "import asyncio\ndef post(): return 1\nasync def send(): await asyncio.sleep(0.1); return 2"
USES_IT = "import asyncio, library; print(library.post(), asyncio.run(library.send()))"
HOOKS = """import jobtrace
from jobtrace.instrument import inside, wrap
def attach(module): wrap(module, {!r}, inside({}))
"""


def with_hooks(jobs, hooks):
    jobs.write("site/library.py", LIBRARY)
    jobs.write("site/plug_hooks.py", hooks)
    return plug_in(jobs, "MANIFEST = Manifest('plug', imports={'library': 'plug_hooks'})")


@pytest.mark.parametrize("hooks", ["raise SystemExit(4)", HOOKS.format("post", "lambda *call: 'post'")])
def test_bad_hooks_cost_one_line(jobs, hooks):
    result = jobs.run(USES_IT, **with_hooks(jobs, hooks), _JOBTRACE_STRICT=None)
    assert (result.stdout, len(result.stderr.splitlines())) == ("1 2\n", 1)


def test_a_coroutine_is_timed_until_it_has_its_result(jobs):
    jobs.run(USES_IT, **with_hooks(jobs, HOOKS.format("send", "lambda *call: jobtrace.span('send')")))
    [span] = [span for span in jobs.trace().spans if span.name == "send"]
    assert span.seconds >= 0.1


@pytest.mark.parametrize(
    "rule",
    [
        "raise SystemExit(1)",
        "RULE = 'mine'",
        "RULE = Rule('mine', lambda run: 'slow')",
        "RULE = Rule('mine', lambda run: None, after=('hot_code',), before=('retries',))",
    ],
)
def test_a_bad_rule_is_a_note(jobs, rule):
    jobs.write("site/plug_rule.py", f"from jobtrace.analysis.kit import Rule\n{rule}")
    env = plug_in(jobs, "MANIFEST = Manifest('plug', rules=['plug_rule'])")
    jobs.run(JOB)
    [note] = jobs.json("explain", **env, _JOBTRACE_STRICT=None)["notes"]
    assert "plug_rule can't be loaded" in note or "The rule mine failed" in note
