"""The real Snakemake, on this machine and through a real Slurm. Its starts are slow, so a few runs serve many tests."""

import re
import shutil

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.core.model import Trace
from jobtrace.integrations.snakemake_ import names
from tests.support import conformance, needs
from tests.support.envs import python_with
from tests.support.findings import causes
from tests.support.jobs import Jobs, assert_whole, named, one, tree
from tests.support.remote import findings_of
from tests.support.slurm import run_slurm

SECRET = "hunter2-planted"
SNAKEFILE = f"""
import os, time

rule all:
    input: "merged.txt"

rule fetch:
    output: "part{{n}}.txt"
    params: pause=os.environ.get("FETCH_S", "0.1"), password="{SECRET}"
    shell: "sleep {{params.pause}}; echo {{wildcards.n}} > {{output}} # {{params.password}}"

rule flaky:
    input: expand("part{{n}}.txt", n=range(2))
    output: "checked.txt"
    retries: 1
    shell: "if [ -e tried ]; then cat {{input}} > {{output}}; else touch tried; exit 1; fi"

rule merge:
    input: "checked.txt"
    output: "merged.txt"
    run:
        time.sleep(float(os.environ.get("MERGE_S", "0")))
        print(open(input[0]).read(), file=open(output[0], "w"))
        print("merged")
"""


@pytest.fixture(scope="module")
def python():
    needs.heavy("Snakemake")
    return python_with("snakemake", "snakemake==9.27.2", "snakemake-executor-plugin-slurm==2.8.0")


def project(folder, python, snakefile=SNAKEFILE):
    jobs = Jobs(folder, python)
    jobs.environ.update(HOME=str(folder))
    jobs.write("Snakefile", snakefile)
    return jobs


class Local:
    def __init__(self, folder, python, *options, **env):
        self.jobs = project(folder, python)
        # In the scheduler's process, a `run:` block costs no further start.
        self.result = self.jobs.command("snakemake", "--force-use-threads", "--cores", *options, **env)
        self.output = (folder / "merged.txt").read_text()


@pytest.fixture(scope="module")
def usual(python, tmp_path_factory):
    # A first start compiles for so long that it could be the slower run of a pair.
    project(tmp_path_factory.mktemp("first"), python).command("snakemake", "--dry-run", JOBTRACE=None)
    return Local(tmp_path_factory.mktemp("usual"), python, "2")


def subjects(comparison):
    """A busy machine, and the imports that it slows, are no part of what was planted."""
    noise = ("cpu_contention", "slow_imports")
    return [finding for finding in comparison.findings if finding.cause not in noise]


def test_a_run_is_one_trace_of_jobs_by_rule_with_their_dependencies_and_retries(usual):
    trace = usual.jobs.trace()
    steps = [span for span, _ in trace.walk() if span.role == names.STEP]
    assert [(step.name, step.number(names.JOB_ATTEMPT), bool(step.error)) for step in steps] == [
        ("rule fetch", 1, False),
        ("rule fetch", 1, False),
        ("rule flaky", 1, True),
        ("rule flaky", 2, False),
        ("rule merge", 1, False),
    ]
    places = {step.span_id: index for index, step in enumerate(steps)}
    assert [sorted(places[link.span_id] for link in step.links) for step in steps] == [[], [], [0, 1], [0, 1, 2], [3]]
    assert tree(trace, steps[2]) == "rule flaky !\n  run flaky !\n    sh !"
    assert trace.status == "ok" and SECRET.encode() not in usual.jobs.written_bytes()
    assert tree(Trace(trace.spans)) == tree(trace)


def test_the_results_and_the_log_are_those_of_an_untraced_run(usual, python, tmp_path):
    def log(run):
        text = run.result.stderr.replace(str(run.jobs.folder), "")
        # Which of two jobs gets the lower number, or ends first, is left to chance.
        by_chance = "part|[Ss]elect|Execute|Workflow ID"
        return {re.sub(r"\d+", "N", line) for line in text.splitlines() if not re.search(by_chance, line)}

    untraced = Local(tmp_path, python, "2", JOBTRACE="0")
    assert (usual.output, usual.result.stdout) == (untraced.output, untraced.result.stdout) == ("0\n1\n\n", "merged\n")
    assert log(usual) == log(untraced)


def test_diff_names_a_slow_command_and_a_slow_block_by_their_rules(usual, python, tmp_path):
    slow = Local(tmp_path, python, "2", FETCH_S="5.1", MERGE_S="4").jobs.trace()
    comparison = diff(usual.jobs.trace(), slow)
    first, second = subjects(comparison)[:2]
    assert (first.cause, first.subject) == ("slow_child", "sleep in rule fetch")
    assert (second.cause, second.subject) == ("blocked_call", "Snakefile:21 in rule merge")
    assert [first.seconds, second.seconds] == pytest.approx([5, 4], rel=0.2)
    steps = {step.name: step.seconds for step in comparison.steps}
    assert [steps["rule fetch"], steps["rule merge"]] == pytest.approx([5, 4], rel=0.2)
    explanation = explain(slow)
    assert (
        sum(each.seconds for each in explanation.findings + explanation.minor_findings if each.cause == "lock_wait")
        < 0.3
    )
    assert explanation.ledger[names.UNEXPLAINED] < 0.1 * explanation.wall_s


def test_a_script_has_its_own_name_and_lines(python, tmp_path):
    jobs = project(tmp_path, python, 'rule fit:\n    output: touch("fitted")\n    script: "fit.py"')
    jobs.write("fit.py", "import time\ntime.sleep(1)\nwhile time.process_time() < 1: pass\n")
    jobs.command("snakemake", "--cores", "1")
    trace = jobs.trace()
    found = findings_of(trace)
    assert found["blocked_call"].subject == "fit.py:2 in rule fit"
    assert found["hot_code"].subject.startswith("fit.py:3") and named(trace, "fit.py")
    assert tree(Trace(trace.spans), hide=lambda span: False) == tree(trace, hide=lambda span: False)


def test_a_wait_for_cores_is_queue_time(python, tmp_path):
    trace = Local(tmp_path, python, "1", FETCH_S="3").jobs.trace()
    explanation = explain(trace)
    queue = next(each for each in explanation.findings + explanation.minor_findings if each.cause == "batch_queue")
    assert queue.subject == "queued rule fetch" and "Raise --cores" in queue.advice
    assert queue.seconds == pytest.approx(3, rel=0.2)


def test_an_input_functions_computing_is_the_jobs_own_and_a_command_has_its_line(python, tmp_path):
    snakefile = """
        import time
        def reads(wildcards):
            until = time.thread_time() + 2
            while time.thread_time() < until: sum(range(5000))
            return "Snakefile"
        rule count:
            input: reads
            shell: "sleep 1"
    """
    jobs = project(tmp_path, python, snakefile)
    jobs.command("snakemake", "--force-use-threads", "--cores", "1")
    found = causes(jobs)
    assert "Snakefile:4 in reads" in found["hot_code"].subject
    assert "(Snakefile:8)" in found["slow_child"].evidence


def test_so_is_its_waiting(python, tmp_path):
    snakefile = """
        import time
        def looks_up(wildcards):
            time.sleep(2)
            return "Snakefile"
        rule count:
            input: looks_up
            shell: "true"
    """
    jobs = project(tmp_path, python, snakefile)
    jobs.command("snakemake", "--force-use-threads", "--cores", "1")
    assert causes(jobs)["blocked_call"].subject == "Snakefile:3"


def test_conformance(python, tmp_path):
    program = """
        import pathlib
        from snakemake.api import DAGSettings, OutputSettings, ResourceSettings, SnakemakeApi

        with SnakemakeApi(OutputSettings()) as api:
            workflow = api.workflow(ResourceSettings(cores=1), snakefile=pathlib.Path("Snakefile"))
            workflow.dag(DAGSettings(forceall=True)).execute_workflow()
        print(open("made.txt").read())
    """
    jobs = project(tmp_path, python, 'rule make:\n    output: "made.txt"\n    shell: "echo made > {output}"')
    conformance.check(jobs, conformance.manifest("snakemake").tested[0].modules, program)
    assert any(named(trace, "rule make") for trace in jobs.traces())


def test_a_job_through_slurm_nests_in_its_rule_with_its_queue_wait_and_the_polling(python, tmp_path):
    jobs = project(tmp_path, python, 'rule fetch:\n    output: "a.txt"\n    shell: "sleep 3; echo a > {output}"')
    with run_slurm() as slurm:
        # Snakemake takes SLURM_CONF out of srun's environment.
        srun = f'#!/bin/sh\nSLURM_CONF={slurm.environ["SLURM_CONF"]} exec {shutil.which("srun")} "$@"\n'
        jobs.write("bin/srun", srun).chmod(0o755)
        jobs.environ["PATH"] = f"{tmp_path}/bin:{jobs.environ['PATH']}"
        options = "--executor slurm --jobs 1 --slurm-status-command squeue --slurm-init-seconds-before-status-checks 3"
        slurm.command(jobs, "snakemake", *options.split(), "--default-resources", "mem_mb=100")
        slurm.drain()
    [trace] = jobs.traces()
    assert_whole(trace)
    assert (tmp_path / "a.txt").read_text() == "a\n" and trace.status == "ok"
    step = one(trace, "rule fetch")
    above = list(trace.ancestors(one(trace, "run fetch")))
    job = next(span for span in above if span.role == names.JOB)
    assert step in above and trace.parent(one(trace, "queue wait")) is job, tree(trace)
    explanation = explain(trace)
    found = {finding.cause: finding for finding in explanation.findings + explanation.minor_findings}
    assert found["slow_child"].subject == "sleep in rule fetch"
    waits = one(trace, "until the next status check").seconds + one(trace, "stop the status checks").seconds
    assert found["status_polling"].seconds == pytest.approx(waits, rel=0.2) and waits > 2
    assert "lock_wait" not in {finding.cause for finding in explanation.findings}
    assert explanation.ledger[names.UNEXPLAINED] < 0.1 * explanation.wall_s
