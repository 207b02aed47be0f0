"""One program in two environments: `diff` tells which setting, build or input made it slower."""

import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from benchmarks.diagnosis.unseen import surroundings
from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.analysis.results import Change
from jobtrace.analysis.rules.surroundings import unbuffered_output
from jobtrace.core import names, network_names
from tests.support import needs
from tests.support.findings import causes
from tests.support.jobs import Jobs
from tests.support.sketch import Sketch
from tests.support.web import Handler, run_web

COMPUTE = """
import os, time
def compute(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: sum(range(10_000))
"""


def both(tmp_path, source, a, b, files=None):
    traces = []
    for name, env in (("a", a), ("b", b)):
        jobs = Jobs(tmp_path / name)
        for path, text in (files or {}).items():
            jobs.write(path, text)
        jobs.run(source, **env)
        traces.append(jobs.trace())
    return diff(*traces)


def first_remedy(comparison):
    return comparison.findings[0].remedies[0]


def test_unbuffered_output(tmp_path):
    source = "import os, time\nos.dup2(os.open('out', os.O_CREAT | os.O_WRONLY), 1)\ntime.sleep(0.3)\n"
    source += "for row in range(150_000):\n    print(row, row, row, row, row)"
    comparison = both(tmp_path, source, {"PYTHONUNBUFFERED": None}, {"PYTHONUNBUFFERED": "1"})
    assert Change("standard output", "buffered", "unbuffered") in comparison.changes
    found = {each.cause: each for each in comparison.b.findings + comparison.b.minor_findings}
    assert "PYTHONUNBUFFERED" in found["hot_code"].remedies[0].text


def test_writing_to_a_compressed_file_is_no_unbuffered_output():
    process = Sketch().process("job.py", 0, 4)
    process.attributes.update({names.OUTPUT_BUFFERING: names.UNBUFFERED, names.KERNEL_S: 2, names.PROCESS_CPU_S: 4})
    assert unbuffered_output(process, "out.write", [])[1]
    assert unbuffered_output(process, "gzip.GzipFile.write", ["compress"]) == ("", [])


def test_cpus_that_other_work_had_did_not_stand_idle(jobs):
    if len(cpus := os.sched_getaffinity(0)) < 2:
        needs.missing("needs two CPUs")
    spin = f"import os; os.sched_setaffinity(0, [{min(cpus)}])\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as neighbour:
        try:
            jobs.run(f"{COMPUTE}os.sched_setaffinity(0, [{min(cpus)}])\ncompute(0.8)")
        finally:
            neighbour.kill()
    found = causes(jobs)
    assert "cpu_contention" in found and "stood idle" not in found["hot_code"].advice


def test_the_log_level(tmp_path):
    source = """
        import logging, os, time
        logging.basicConfig(filename="log", level=os.environ["LEVEL"])
        log, until = logging.getLogger("job"), time.process_time() + 1.5
        time.sleep(0.3)
        while log.isEnabledFor(logging.DEBUG) and time.process_time() < until:
            log.debug("%s", list(range(2000)))
    """
    comparison = both(tmp_path, source, {"LEVEL": "INFO"}, {"LEVEL": "DEBUG"})
    assert Change("log level", "INFO", "DEBUG") in comparison.changes
    assert first_remedy(comparison).id == "log_level"


def test_a_variable_that_chooses_an_implementation(tmp_path):
    source = f"{COMPUTE}compute(1.5 if os.environ.get('CODEC_IMPLEMENTATION') else 0.4)"
    comparison = both(tmp_path, source, {"BATCH_SIZE": "500"}, {"BATCH_SIZE": "10", "CODEC_IMPLEMENTATION": "python"})
    assert Change("variables", "BATCH_SIZE=500", "BATCH_SIZE=10, CODEC_IMPLEMENTATION=python") in comparison.changes
    assert comparison.findings[0].how.startswith("Only B had CODEC_IMPLEMENTATION=python.")


def test_no_variable_that_could_be_a_secret_is_recorded(jobs):
    secrets = {
        "DEBUG_PIN": "482913",
        "WORKERS_TOKEN": "hunter2",
        "JIT_KEY": "771234",
        "POOL_SIZE": "98765432",
        "A": "on",
    }
    jobs.run("import time; time.sleep(0.6)", LANG="hunter2hunter2", LC_ALL=None, N_WORKERS="12", **secrets)
    assert "N_WORKERS=12" in jobs.trace().root.text(names.SWITCHES)
    assert not any(f"{name}={value}".encode() in jobs.written_bytes() for name, value in secrets.items())
    assert b"hunter2" not in jobs.written_bytes()


def test_more_input(tmp_path):
    source = f"{COMPUTE}with open('rows', 'rb') as file:\n"
    source += "    for _ in range(int(os.environ['PARTS'])):\n"
    source += "        file.seek(0)\n        file.read()\n        compute(0.1)"
    comparison = both(tmp_path, source, {"PARTS": "5"}, {"PARTS": "17"}, {"rows": "x" * (4 << 20)})
    change = next(change for change in comparison.changes if change.what == "read from files and pipes")
    assert int(change.b.split()[0]) - int(change.a.split()[0]) == pytest.approx(48, abs=2)
    assert first_remedy(comparison).id == "less_data"


def test_a_run_that_only_lasts_longer_did_not_read_more(tmp_path):
    comparison = both(tmp_path, f"{COMPUTE}compute(float(os.environ['S']))", {"S": "0.4"}, {"S": "2"})
    assert comparison.findings[0].cause == "hot_code"
    assert [change for change in comparison.changes if "hypervisor" not in change.what] == []


@pytest.mark.parametrize(
    ("compiled", "said"),
    [("codec", "codec ran with compiled code in A, and in pure Python in B."), ("turbo", "Only A had loaded turbo.")],
)
def test_compiled_code_that_only_one_run_had(tmp_path, compiled, said):
    extension = next(Path(sysconfig.get_config_var("DESTSHARED")).glob("_lsprof.*.so"), None)
    if extension is None:
        needs.missing("needs a Python whose modules are shared libraries")
    codec = f"{COMPUTE}__version__ = '1'\ntry: import {compiled}._lsprof; S = 0.5\nexcept ImportError: S = 1.8"
    traces = []
    for name in "ab":
        jobs = Jobs(tmp_path / name)
        jobs.write("site-packages/codec/__init__.py", codec)
        if name == "a":
            shutil.copy(extension, jobs.write(f"site-packages/{compiled}/x.py", "").parent)
            (jobs.folder / "site-packages" / compiled / "__init__.py").touch()
        jobs.run("import codec\ncodec.compute(codec.S)", PYTHONPATH=jobs.folder / "site-packages")
        traces.append(jobs.trace())
    assert diff(*traces).findings[0].how.startswith(said)


def test_a_method_has_one_name_on_every_python(every):
    every.run("""
        import time
        class Model:
            def step(self):
                while time.process_time() < 0.8: sum(range(10_000))
        Model().step()
    """)
    assert causes(every)["hot_code"].subject == "job.py:4 in Model.step"


def test_a_text_tool_under_a_locale(jobs):
    source = (
        "import subprocess\nsubprocess.run(['awk', 'BEGIN { for (i = 0; i < 1.2e7; i++) n += (\"x\" i) ~ /[a-z]9/ }'])"
    )
    jobs.run(source, LC_ALL="de_DE.UTF-8")
    finding = causes(jobs)["slow_child"]
    assert "locale is de_DE" in finding.evidence and "awk with LC_ALL=C" in finding.remedies[0].text


def test_a_job_that_is_bound_to_fewer_cpus_than_the_machine_has(jobs):
    if len(os.sched_getaffinity(0)) < 2:
        needs.missing("needs two CPUs")
    source = f"""{COMPUTE}
import multiprocessing
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(compute, [0.7, 0.7])"""
    jobs.run(source)
    finding = causes(jobs)["cpu_contention"]
    assert "bound to 1 of the machine's" in finding.evidence and "taskset" in finding.advice


@pytest.fixture
def shared(jobs):
    needs.root("to mount")
    needs.program("fusermount")
    (jobs.folder / "shared").mkdir()
    with surroundings.mounted(jobs.folder / "shared", jobs.folder / "backing", delay_ms=5):
        yield jobs.folder / "shared"


def test_a_temporary_folder_on_a_slow_mount(jobs, shared):
    source = "import tempfile\nwith tempfile.TemporaryDirectory() as folder:\n"
    jobs.run(source + "    for number in range(60): open(f'{folder}/{number}', 'w').close()", TMPDIR=shared)
    assert causes(jobs)["slow_filesystem"].advice.startswith("Point TMPDIR at a local disk.")


def test_folders_on_a_slow_mount_that_supply_no_module(jobs, shared):
    for name in "abc":
        (shared / name).mkdir()
    path = os.pathsep.join(str(shared / name) for name in "abc")
    jobs.run("import asyncio, decimal, email.message, json, unittest", PYTHONPATH=path)
    finding = causes(jobs)["slow_filesystem"]
    assert "3 folders there that supplied nothing" in finding.evidence
    assert [remedy.id for remedy in finding.remedies] == ["shorter_search_path"]


def downloads(each_s):
    sketch = Sketch()
    process = sketch.process("job", 0, 8 * each_s, cpu_s=0)
    for number in range(8):
        call = sketch.inside(process, "GET store", number * each_s, (number + 1) * each_s, "network")
        call.attributes |= {network_names.BYTES_RECEIVED: 8 << 20, network_names.CONNECTIONS: 1}
    return sketch.trace()


def test_large_downloads_are_given_with_their_speed():
    finding = diff(downloads(0.01), downloads(1)).findings[0]
    assert "They moved 64 MiB at 800 MiB/s in A, and 64 MiB at 8 MiB/s in B." in finding.how
    assert [remedy.id for remedy in explain(downloads(1)).findings[0].remedies] == ["side_by_side", "move_less"]


def statements(text, each_s, count=1, rows=1):
    sketch = Sketch()
    process = sketch.process("job", 0, 0.003 + count * each_s, cpu_s=0)
    server = {"server_address": "db", "db_system": "postgresql"}
    sketch.inside(process, "connect", 0, 0.003, "db_connect", **server)
    for start in (0.003 + number * each_s for number in range(count)):
        sketch.inside(process, "query", start, start + each_s, "db", db_query_text=text, db_rows=rows, **server)
    return sketch.trace()


@pytest.mark.parametrize(
    ("text", "rows", "remedy"),
    [
        ("update status set n = ? where job = ?", 1, "find_lock_holder"),
        ("update status set n = ? where job = ?", 90_000, "compare_plans"),
        ("select sum(v) from a join b using (k) where day = ?", 1, "compare_plans"),
    ],
)
def test_a_statement_that_was_quick_in_the_other_run(text, rows, remedy):
    assert first_remedy(diff(statements(text, 0.002, rows=rows), statements(text, 5, rows=rows))).id == remedy


def test_a_lost_index_is_no_longer_round_trip():
    text = "select sum(amount) from orders where customer = ?"
    assert diff(statements(text, 0.0001, count=200), statements(text, 0.01, count=200)).changes == []


FETCHING = """
import concurrent.futures, os, time, urllib.request
def fetch(_):
    urllib.request.urlopen(os.environ["URL"]).read()
time.sleep(0.3)
with concurrent.futures.ThreadPoolExecutor(2) as pool: list(pool.map(fetch, range(30)))
"""


class SlowProxy(Handler):
    def do_GET(self):
        time.sleep(0.1)
        super().do_GET()


def test_a_pool_that_is_as_it_was_leads_to_the_proxy_that_slowed_its_tasks(tmp_path):
    proxies = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
    with run_web() as url, run_web(handler=SlowProxy) as proxy:
        direct = {spelt: None for name in proxies for spelt in (name, name.lower())} | {"URL": f"{url}/?delay=0.01"}
        comparison = both(tmp_path, FETCHING, direct, direct | {"http_proxy": proxy})
    finding = comparison.findings[0]
    assert finding.cause == "pool_queue" and finding.how.startswith("Only B had a proxy set")
    assert [remedy.id for remedy in finding.remedies] == ["no_proxy", "quicken_tasks", "more_workers"]


def test_a_slower_look_up_is_told_from_a_slower_server():
    def calls(lookup_s):
        trace = downloads(0.02 + lookup_s)
        for call in trace.children(trace.root):
            call.attributes |= {network_names.BYTES_RECEIVED: 10, network_names.LOOKUP_S: lookup_s}
        return trace

    assert "name look-up took 1.0 ms in A and 200 ms in B" in diff(calls(0.001), calls(0.2)).findings[0].how


def test_children_that_close_every_possible_descriptor(tmp_path):
    source = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (int(os.environ["LIMIT"]), 1024))
        for _ in range(60):
            if not (pid := os.fork()):
                for descriptor in range(100, os.sysconf("SC_OPEN_MAX")): sum(range(2000))
                os._exit(0)
            os.waitpid(pid, 0)
    """
    comparison = both(tmp_path, source, {"LIMIT": "110"}, {"LIMIT": "1024"})
    assert Change("limit on open files", "110", "1024") in comparison.changes
    assert first_remedy(comparison).id == "fewer_files" and "job.py:4" in comparison.findings[0].evidence


def test_a_fork_server_that_runs_the_top_level_again(jobs):
    source = f"""{COMPUTE}
import multiprocessing
if multiprocessing.current_process().name == "MainProcess": compute(1)
if __name__ == "__main__":
    multiprocessing.set_forkserver_preload(["job"])
    with multiprocessing.get_context("forkserver").Pool(2) as pool: pool.map(abs, range(4))"""
    jobs.run(source)
    finding = causes(jobs)["process_startup"]
    assert finding.subject == "fork server" and finding.seconds > 0.9


def test_sqlites_waits_for_a_mount_leave_the_computing_between_them_as_it_is(jobs, shared):
    source = f"""{COMPUTE}
import sqlite3
compute(1)
db = sqlite3.connect("shared/state.db")
db.execute("create table done(id)")
for number in range(50):
    db.execute("insert into done values (?)", (number,)); db.commit()"""
    jobs.run(source)
    explanation = explain(jobs.trace())
    assert explanation.findings[0].cause == "slow_filesystem" and explanation.ledger[names.COMPUTE] > 0.8


def test_odd_loggers_and_search_paths(jobs):
    jobs.write("lib/helper.py", "")
    source = """
        import logging, os, sys, time
        sys.path += ["s3://key:hunter2@bucket/lib", os.getcwd() + "/lib/"]
        import helper
        logging.getLogger("noisy").level = "INFO"
        logging.setLoggerClass(type("Own", (logging.Logger,), {}))
        logging.getLogger("own").setLevel(logging.DEBUG)
        logging.getLogger().setLevel(logging.CRITICAL)
        time.sleep(0.5)
    """
    assert jobs.run(source).stderr == "" and b"hunter2" not in jobs.written_bytes()
    found = jobs.trace().root.attributes
    assert found[names.LOG_LEVEL] == "CRITICAL, and DEBUG for some loggers"
    assert found[names.SEARCH_PATH_MODULES][found[names.SEARCH_PATH].index(str(jobs.folder / "lib"))] == 1


def test_a_child_that_was_too_brief_in_one_run_had_no_other_settings_there(tmp_path):
    source = "import os, subprocess, sys, time\ntime.sleep(0.3)\n"
    source += "subprocess.run([sys.executable, 'child.py'], env={**os.environ, 'CODEC_JIT': '0'})"
    files = {"child.py": f"{COMPUTE}compute(float(os.environ['S']))"}
    assert "variables" not in [change.what for change in both(tmp_path, source, {"S": "0"}, {"S": "1"}, files).changes]


def test_more_imports_are_not_more_input(tmp_path):
    source = f"{COMPUTE}if os.environ['MORE']: import asyncio, pydoc, unittest, xmlrpc.server, sqlalchemy\ncompute(0.5)"
    changes = both(tmp_path, source, {"MORE": ""}, {"MORE": "1"}).changes
    assert "read from files and pipes" not in [change.what for change in changes]


def test_arguments_that_take_long_to_pickle_are_not_the_fork_servers_doing(jobs):
    source = f"""{COMPUTE}
import multiprocessing
class Slow:
    def __reduce__(self): compute(0.7); return int, ()
if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(2, abs, [Slow()]) as pool: pool.map(abs, range(4))"""
    jobs.run(source)
    assert "fork server" not in [finding.subject for finding in causes(jobs).values()]
