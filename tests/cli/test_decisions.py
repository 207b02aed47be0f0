"""`history`, `predict`, `size` and the formats, as a user runs them."""

import json
import os
import pty
import shutil
import subprocess

import pytest
import yaml
from markdown_it import MarkdownIt

from jobtrace.core.summaries import stable_name
from tests.support.jobs import Jobs
from tests.support.needs import wait_until

SLEEPS = "import sys, time; time.sleep(float(sys.argv[1]))"
HOSTILE = "<b>x</b> [a](http://e.example) @all `c` | www.e.example \x1b[31m*y*"


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Five runs of one job, each with a run id of its own. The last is slow."""
    jobs = Jobs(tmp_path_factory.mktemp("nights"))
    for number, seconds in enumerate([0.6, 0.6, 0.6, 0.6, 3]):
        jobs.run(SLEEPS, seconds, JOBTRACE_RUN_ID=f"night-{number}")
    return jobs


def test_history_groups_runs_that_each_have_a_run_id_and_names_the_outliers_cause(nights):
    runs = nights.json("history", "job.py")
    assert runs == nights.json("history", "night-2") == nights.json("history")
    assert [
        {key: run[key] for key in listed} for run, listed in zip(runs, nights.json("ls"), strict=True)
    ] == nights.json("ls")
    assert (runs[0]["is_outlier"], runs[0]["cause"], runs[0]["subject"]) == (True, "blocked_call", "job.py:1")
    assert "Outlier, +" in nights.cli("history").stdout
    assert "no job or run named 'other'; the jobs are: job.py" in nights.cli("history", "other", code=1).stderr


def test_summaries_outlive_the_journals_and_are_rebuilt_from_them(nights, tmp_path):
    expected = nights.json("history")
    copy = Jobs(tmp_path)
    shutil.copytree(nights.journals.path, copy.journals.path)
    for path in (copy.journals.path / "history").iterdir():
        path.write_bytes(b"[1]\n\xff{\n" + path.read_bytes()[:-40])
    assert copy.json("history") == expected
    assert "has damaged lines" in copy.cli("history").stderr
    for run in expected:
        shutil.rmtree(copy.journals.path / run["trace_id"])
    assert copy.json("history") == copy.json("history", expected[1]["trace_id"][:12]) == expected
    whole = next(line for path in copy.journals.path.glob("history/*") for line in path.read_bytes().splitlines()[2:])
    endless = [*json.loads(whole)[:10], float("nan"), float("inf")]
    (copy.journals.path / "history/v1-0.jsonl").write_text(json.dumps(["f" * 32, *endless[1:]]))
    assert copy.json("size", "job.py")["peak_memory_mib"] > 5


def test_a_job_has_earlier_runs_summarised_once_a_day(jobs):
    jobs.run("pass")
    for stamp in ("swept", "summarised"):
        (jobs.journals.path / stamp).touch()
        os.utime(jobs.journals.path / stamp, (0, 0))
    jobs.run("pass")
    assert wait_until(lambda: list(jobs.journals.path.glob("history/*.jsonl")), "the summaries")


def test_runs_are_named_by_their_place_and_a_run_id_of_that_spelling_wins(nights, jobs):
    listed = [run["trace_id"] for run in nights.json("ls")]
    assert [nights.json("explain", f"last~{back}")["trace_id"] for back in (0, 4)] == [listed[0], listed[4]]
    assert "there are only 5" in nights.cli("explain", "last~5", code=1).stderr
    against_usual = nights.json("diff", "usual", "last")
    assert against_usual["a"]["trace_id"] in listed[1:]
    assert against_usual["findings"][0]["cause"] == "blocked_call"
    assert "no earlier successful run" in nights.cli("diff", "usual", "night-0", code=1).stderr
    jobs.run("pass", JOBTRACE_RUN_ID="last~1")
    assert jobs.json("explain", "last~1")["name"] == "last~1"


def test_ls_filters(nights):
    assert [run["name"] for run in nights.json("ls", "--name", "t-3", "--status", "ok", "--since", "1h")] == ["night-3"]
    assert nights.json("ls", "--status", "error") == nights.json("ls", "--since", "0s") == []
    assert "isn't an age" in nights.cli("ls", "--since", "soon", code=2).stderr


def test_predict_and_its_refusals(nights):
    found = nights.json("predict", "last", "--without", "blocked_call")
    assert found["low_s"] <= found["predicted_s"] <= found["high_s"]
    assert found["wall_s"] - found["predicted_s"] == pytest.approx(3, rel=0.2)
    assert "would take about" in nights.cli("predict", "--cpus", "0.5").stdout
    for words in (("--cpus", "nan"), ("--cpus", "0"), ("--workers", "1.5"), ("--latency", "db=-1"), ("--without", "x")):
        assert "isn't" in nights.cli("predict", *words, code=2).stderr
    assert "no pool named 'io'" in nights.cli("predict", "--workers", "io=2", code=1).stderr


def test_size_prints_what_a_scheduler_takes(jobs):
    jobs.run("import time; held = b'x' * (200 << 20); time.sleep(0.5)")
    size, text = jobs.json("size"), jobs.cli("size", "job.py").stdout
    assert 200 < size["peak_memory_mib"] < 240 < size["memory_mib"] < 350
    requests = yaml.safe_load(text[text.index("resources:") : text.index("Slurm")])["resources"]["requests"]
    assert requests == {"cpu": f"{size['cpu']:g}", "memory": f"{size['memory_mib']}Mi"}
    assert f"sbatch --cpus-per-task=1 --mem={size['memory_mib']}M" in text


def test_size_counts_a_python_without_jobtrace_or_says_that_it_could_not(jobs):
    hold = "import time\nheld = b'x' * (%d << 20)\nwhile time.process_time() < 0.3: pass"
    jobs.write("large.py", hold % 300)
    jobs.write("small.py", hold % 100)
    jobs.run("import subprocess, sys\nfor name in 'large.py', 'small.py': subprocess.run([sys.executable, '-S', name])")
    size = jobs.json("size")
    assert 300 < size["peak_memory_mib"] < 360
    assert "The memory of small.py wasn't measured, so the peak may be higher." in size["notes"]


def test_a_child_is_not_given_the_peak_of_one_from_before_the_job(jobs):
    job = jobs.write("job.py", "import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', 'pass'])")
    jobs.command("sh", "-c", '"$0" -S -c "b\'x\' * (300 << 20)"; exec "$0" "$1"', jobs.python, job)
    assert jobs.json("size")["peak_memory_mib"] < 100


def test_a_job_goes_by_its_script_under_a_wrapper_and_under_a_run_id_that_is_in_its_name(jobs):
    for name in "users", "train":
        jobs.write(f"{name}.py", "pass")
        jobs.command(jobs.python, f"{name}.py", JOBTRACE_RUN_ID=name)
        jobs.cli("run", "--", "timeout", "60", jobs.python, f"{name}.py")
    jobs.cli("run", "--name", "time", "--", jobs.python, "users.py")
    assert len(jobs.json("history", "users.py")) == len(jobs.json("history", "train.py")) == 2


def test_a_run_that_was_killed_with_no_heartbeat_may_have_lasted_longer(jobs):
    jobs.run("import os, time; time.sleep(0.3); os.kill(os.getpid(), 9)", code=-9, JOBTRACE_SAMPLE=0)
    assert any("may have lasted far longer" in note for note in jobs.json("explain")["notes"])


def test_size_recommends_no_memory_that_it_did_not_measure(jobs):
    jobs.run("import time; held = b'x' * (200 << 20); time.sleep(0.3)", JOBTRACE_SAMPLE=0)
    text = jobs.cli("size").stdout
    assert jobs.json("size")["memory_mib"] is None
    assert "Its memory is unknown" in text and "--cpus-per-task" in text
    assert "Mi\n" not in text and "--mem" not in text


def test_a_failed_run_shows_in_a_jobs_size_and_in_its_line(jobs):
    source = "import sys, time; held = b'x' * (int(sys.argv[1]) << 20); time.sleep(0.4); sys.exit(len(held) > 0)"
    jobs.cli("run", "--name", "other", "--", "true")
    jobs.run(source, 0)
    jobs.run(source, 200, code=1)
    (note,) = [note for note in jobs.json("size", "job.py")["notes"] if "successful" in note]
    assert "(error) reached 2" in note
    line = jobs.cli("history", "--format", "line").stdout
    assert "(error)" in line and line.endswith("in 2 runs.\n")
    assert "can only be the first" in jobs.cli("diff", "last", "usual", code=1).stderr


def test_a_job_whose_exit_code_is_never_seen_has_a_usual_run(jobs):
    for _ in range(2):
        jobs.run("def main(): return 0\nraise SystemExit(main())")
    latest, earlier = jobs.json("history")
    assert latest["status"] == "unknown" and latest["usual_s"] > 0
    assert jobs.json("diff", "usual", "last")["a"]["trace_id"] == earlier["trace_id"]


def test_a_jobs_name_stands_for_its_latest_run(jobs):
    jobs.run("pass")
    jobs.run("pass")
    jobs.cli("run", "--name", "other", "--", "true")
    other, latest, earlier = (run["trace_id"] for run in jobs.json("ls"))
    assert [jobs.json("explain", name)["trace_id"] for name in ("job.py", "other")] == [latest, other]
    comparison = jobs.json("diff", "usual", "job.py")
    assert (comparison["a"]["trace_id"], comparison["b"]["trace_id"]) == (earlier, latest)
    jobs.write("never_run.py", "pass")
    assert "never_run.py is a script, not a run" in jobs.cli("explain", "never_run.py", code=1).stderr
    assert "no run, trace id or file named 'othre'" in jobs.cli("explain", "othre", code=1).stderr


@pytest.mark.parametrize(
    ("name", "job"),
    [("load-2026-01-31", "load-*"), ("load_2026_02_01", "load_*"), ("etl-x7k2p", "etl-*"), ("etl-https", "etl-https")],
)
def test_what_differs_from_night_to_night_is_no_part_of_a_jobs_name(name, job):
    assert stable_name(name) == job


@pytest.mark.parametrize("words", [("explain",), ("diff", "last", "last"), ("history",)])
def test_a_users_text_stays_text_in_markdown_and_in_a_line(jobs, words):
    jobs.cli("run", "--name", HOSTILE, "--", "true")
    page = MarkdownIt("commonmark").enable("table").render(jobs.cli(*words, "--format", "markdown").stdout)
    assert "&lt;b&gt;x&lt;/b&gt; [a](" in page
    assert not any(markup in page for markup in ("<b>", "<a ", "<code>", "<em>", "@all", "http://", "\x1b"))
    (line,) = jobs.cli(*words, "--format", "line").stdout.splitlines()
    assert not any(markup in line for markup in ("<b>", "](", "@all", "http://", "\x1b"))


def test_a_slow_command_shows_progress_only_on_a_terminal(nights):
    exported = nights.cli("export").stdout.encode()
    terminal, its_end = pty.openpty()
    argv = ["jobtrace", "explain", "-", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": its_end}
    with subprocess.Popen(argv, env=nights.env(JOBTRACE=None), **pipes) as command:
        assert b"Reading the run ..." in os.read(terminal, 100)
        assert json.loads(command.communicate(exported)[0])["status"] == "ok"
    os.close(terminal)
    os.close(its_end)


@pytest.mark.parametrize("form", ["line", "markdown"])
def test_a_name_that_the_locale_lacks_is_escaped(jobs, form):
    jobs.cli("run", "--name", "日本", "--", "true")
    assert "u65e5" in jobs.cli("explain", "--format", form, PYTHONIOENCODING="latin-1").stdout


@pytest.mark.parametrize("columns", [32, 50, 80])
def test_history_fits_the_terminal(nights, columns):
    lines = nights.cli("history", COLUMNS=str(columns)).stdout.splitlines()
    assert max(map(len, lines)) <= columns
    assert any(" UTC " in line for line in lines) == (columns == 80)


def test_a_run_that_was_damaged_after_it_was_summarised_is_passed_over(nights, tmp_path):
    jobs = Jobs(tmp_path)
    shutil.copytree(nights.journals.path, jobs.journals.path, dirs_exist_ok=True)
    slow, kept, *others = [run["trace_id"] for run in jobs.json("history")]
    for journal in (path for trace_id in others for path in (jobs.journals.path / trace_id).glob("*.jsonl")):
        journal.write_text("damaged\n")
    assert jobs.json("diff", "usual", slow)["a"]["trace_id"] == kept
    assert "left out a run" in jobs.cli("size", "job.py").stderr


def test_a_run_can_be_named_by_its_folder(nights, jobs):
    trace_id = nights.json("ls")[0]["trace_id"]
    assert jobs.json("explain", f"{nights.journals.path / trace_id}/")["trace_id"] == trace_id


def test_explain_says_what_failed(jobs):
    jobs.cli("run", "--", jobs.python, jobs.write("job.py", "int('x')"), code=1)
    assert jobs.json("explain")["failure"].startswith("job.py: ValueError at ")
    for form in ("text", "markdown"):
        assert "Failed in job.py: ValueError" in jobs.cli("explain", "--format", form).stdout
