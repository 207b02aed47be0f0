"""The folder is kept within its age and size."""

import itertools
import os
import time

from jobtrace.record import system
from jobtrace.record.journal import retention
from tests.support import needs

DAY = 86400


def make_run(folder, digit, age, content=b"{}", name="root-0.jsonl"):
    run = folder / (digit * 32)
    run.mkdir(parents=True, exist_ok=True)
    (run / name).write_bytes(content)
    for path in run / name, run:
        os.utime(path, (time.time() - age,) * 2)
    return run


def left(folder):
    return "".join(sorted(path.name[0] for path in folder.iterdir() if path.is_dir()))


def test_old_runs_go_and_other_files_stay(tmp_path):
    make_run(tmp_path, "a", 15 * DAY)
    make_run(tmp_path, "b", 13 * DAY)
    make_run(tmp_path, "c", 15 * DAY, name="notes.txt")
    make_run(tmp_path, "x", 15 * DAY)
    retention.sweep(str(tmp_path), {}, 60)
    assert left(tmp_path) == "bcx"


def test_the_oldest_go_until_the_rest_fit(tmp_path):
    for digit, age in zip("abcd", (3 * DAY, 2 * DAY, DAY, 0), strict=True):
        make_run(tmp_path, digit, age, bytes(400_000))
    retention.sweep(str(tmp_path), {"JOBTRACE_KEEP_MB": "1"}, 60)
    assert left(tmp_path) == "cd"


def test_a_run_stays_while_its_process_lives_but_not_for_another_with_that_pid(tmp_path):
    ticks = system.start_ticks("self")
    for digit, started in ("a", ticks), ("b", ticks - 1):
        make_run(tmp_path, digit, 15 * DAY, b'{"start_ticks":%d,' % started, f"root-{os.getpid()}.jsonl")
    retention.sweep(str(tmp_path), {"JOBTRACE_KEEP_MB": "0"}, 60)
    assert left(tmp_path) == "a"


def test_links_are_not_followed(tmp_path):
    precious = make_run(tmp_path / "elsewhere", "a", 15 * DAY)
    (tmp_path / "journals").mkdir()
    (tmp_path / "journals" / precious.name).symlink_to(precious)
    retention.sweep(str(tmp_path / "journals"), {}, 60)
    assert len(list(precious.iterdir())) == 1


def test_a_mistyped_limit_deletes_nothing(jobs):
    old = make_run(jobs.journals.path, "a", 20 * DAY)
    sweep = "import os, sys; from jobtrace.record.journal.retention import sweep; sweep(sys.argv[1], os.environ, 60)"
    result = jobs.command(jobs.python, "-c", sweep, jobs.journals.path, JOBTRACE_KEEP_DAYS="30d", _JOBTRACE_STRICT=None)
    assert old.exists() and "JOBTRACE_KEEP_DAYS" in result.stderr and "using no limit" in result.stderr


def test_jobs_and_services_sweep_once_an_hour(jobs):
    jobs.run("pass")
    service = "import jobtrace, os\nwith jobtrace.run('x'): pass\nos.kill(os.getpid(), 9)"
    for source, options in ("pass", {}), (service, {"code": -9, "JOBTRACE_SERVICE": 1}):
        old = make_run(jobs.journals.path, "a", 2 * DAY)
        jobs.run(source, JOBTRACE_KEEP_DAYS=1, **options)
        assert old.exists()
        os.utime(jobs.journals.path / "swept", (time.time() - 3700,) * 2)
        jobs.run(source, JOBTRACE_KEEP_DAYS=1, **options)
        assert not old.exists()


def test_a_large_folder_reaches_its_limit_after_one_job(jobs):
    folder = jobs.journals.path
    jobs.run("pass")
    for number in range(10_000):
        run = folder / f"{number:032x}"
        run.mkdir()
        for path in *(run / f"root-{5_000_000 + process}.jsonl" for process in range(4)), run:
            if path is not run:
                path.touch()
                os.truncate(path, 1 << 18)
            os.utime(path, (time.time() - DAY - number,) * 2)
    os.utime(folder / "swept", (0, 0))
    jobs.run("pass", JOBTRACE_KEEP_MB=100.5)
    needs.wait_until(lambda: len(list(folder.glob("0000000000*"))) <= 100, "the clean-up", timeout=200)
    assert {path.name for path in folder.glob("0000000000*")} == {f"{number:032x}" for number in range(100)}


def test_sweeps_that_run_out_of_time_go_on_where_the_last_stopped(tmp_path, monkeypatch):
    for digit, age in zip("abcdef", range(7, 1, -1), strict=True):
        make_run(tmp_path, digit, age * DAY, bytes(300_000))
    monkeypatch.setattr(retention.time, "monotonic", itertools.count().__next__)
    finished = [retention.sweep(str(tmp_path), {"JOBTRACE_KEEP_MB": "1"}, 2.5) for _ in range(9)]
    assert (finished[:2], finished[-1], left(tmp_path)) == ([False, False], True, "def")
