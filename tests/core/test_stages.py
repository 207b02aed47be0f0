"""The stages of scripts, pipes and builds, seen from /proc."""

import sys

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.rules.io.slow_child import part_of
from jobtrace.core import names, stage_names
from jobtrace.core.model import Trace
from jobtrace.core.stages import is_stage
from jobtrace.record.probes.descendants.peers import address_in
from jobtrace.record.probes.descendants.stages import Recording
from jobtrace.record.spans import OpenSpan
from tests.support import needs
from tests.support.jobs import named, one, tree
from tests.support.web import run_web

SECRET = "hunter2-planted"
# Each takes the seconds that it is given however busy the machine is, and starts no other program.
PROGRAMS = {
    "pause": "select(undef, undef, undef, $ARGV[0]);",
    "spin": "use Time::HiRes 'time'; $end = time + $ARGV[0]; $kept = 'x' x 30e6; 1 while time < $end;",
    "drip": "$| = 1; for (1 .. 10) { select(undef, undef, undef, $ARGV[0] / 10); print qq(line\\n) }",
    "sip": "for (1 .. 10) { read(STDIN, $chunk, 200000); select(undef, undef, undef, $ARGV[0] / 10) }",
    "hoard": "@all = <STDIN>; select(undef, undef, undef, $ARGV[0]); print @all;",
}


@pytest.fixture
def shell(jobs):
    perl = needs.program("perl")
    for name in ("server", "compile", "link"):
        PROGRAMS[name] = PROGRAMS["pause"]
    for name, source in PROGRAMS.items():
        jobs.write(f"bin/{name}", f"#!{perl}\n{source}\n").chmod(0o755)
    jobs.environ["PATH"] = f"{jobs.folder}/bin:{jobs.environ['PATH']}"
    return jobs


def run_script(jobs, source, **options):
    jobs.write("job.sh", source)
    result = jobs.cli("run", "--", "bash", "job.sh", **options)
    return jobs.trace(), result


def on_path(trace, name):
    """With its waits for a CPU, which on a busy machine are another finding's."""
    return sum(entry.seconds for entry in AnalysedRun(trace).ledger.entries if part_of(entry) == name)


def slow_child(trace):
    explanation = explain(trace)
    return next(each for each in explanation.findings + explanation.minor_findings if each.cause == "slow_child")


def test_the_slow_stage_of_a_script_is_named_and_measured(shell):
    script = f"""
        echo begun
        spin 0.8 --password={SECRET} {SECRET}
        sleep 2
        echo done >&2
        exit 3
    """
    trace, result = run_script(shell, script, code=3)
    assert result.stdout == "begun\n" and result.stderr.startswith("done\n")
    assert [span.name for span in trace.children(named(trace, "job.sh")[1]) if "brief" not in span.name] == [
        "spin",
        "sleep",
    ]
    finding = slow_child(trace)
    assert finding.subject == "sleep" and "in job.sh" in finding.evidence and "timer" in finding.advice
    assert on_path(trace, "sleep") == pytest.approx(2, rel=0.15)
    spin = one(trace, "spin")
    assert spin.attributes[names.COMMAND_ARGS][1:] == ["?", "--password=?", "?"]
    assert 0 < spin.number(names.CHILD_CPU_S) <= spin.seconds + 0.05
    assert spin.number(stage_names.PEAK_MEMORY) > 20e6 and spin.number(stage_names.READ_BYTES) > 0
    assert SECRET.encode() not in shell.written_bytes()


@pytest.mark.parametrize(
    ("pipe", "limit"),
    [("drip 2 | cat | wc -l", "drip"), ("yes | sip 2 | cat", "sip")],
    ids=["starved", "backed up"],
)
def test_the_stage_that_limits_a_pipe_is_blamed(shell, pipe, limit):
    trace, _ = run_script(shell, pipe)
    finding = slow_child(trace)
    assert finding.subject == limit, tree(trace)
    assert " | ".join(stage.split()[0] for stage in pipe.split("|")) in finding.evidence
    assert on_path(trace, limit) == pytest.approx(2, rel=0.15)


def test_a_pipes_limit_can_move(shell):
    trace, result = run_script(shell, "drip 2 | hoard 2 | wc -l")
    assert result.stdout == "10\n"
    assert [on_path(trace, name) for name in ("drip", "hoard")] == pytest.approx([2, 2], rel=0.15), tree(trace)


def test_a_parallel_build_is_blamed_on_its_longest_chain(shell):
    needs.program("make")
    shell.write("Makefile", "all: slow quick\n\tlink 0.5\nslow:\n\tcompile 2\nquick:\n\tpause 1\n")
    shell.cli("run", "--", "make", "-j2", MAKEFLAGS=None)
    trace = shell.trace()
    assert slow_child(trace).subject == "compile"
    assert on_path(trace, "compile") == pytest.approx(2, rel=0.15)
    assert on_path(trace, "pause") < 0.2 < one(trace, "pause").seconds and on_path(trace, "link") > 0.3


def test_what_runs_beside_a_script_is_not_blamed(shell):
    trace, _ = run_script(shell, "exec > >(tee log)\nserver 60 &\npause 1.5\nkill $!")
    assert one(trace, "server").flag(names.YIELDS) and one(trace, "tee").flag(names.YIELDS)
    assert slow_child(trace).subject == "pause"
    assert on_path(trace, "pause") == pytest.approx(1.5, rel=0.15)


def test_background_work_that_the_script_waits_for_is_blamed(shell):
    trace, _ = run_script(shell, "compile 1.8 &\npause 0.7\nwait")
    assert on_path(trace, "compile") == pytest.approx(1.8, rel=0.15)


def test_brief_commands_are_summed(shell):
    trace, _ = run_script(shell, "for i in {1..60}; do sleep 0.02; done")
    finding = slow_child(trace)
    assert finding.subject == "brief commands in job.sh" and "Seen most: sleep" in finding.evidence
    assert "sleeps" in finding.advice and "inputs" not in finding.advice
    assert on_path(trace, finding.subject) > 0.6 and sum(map(is_stage, trace.spans)) < 20


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("pause 0.4\n\n# The slow one.\npause 1.5\npause 0.4\n", 4),
        ("true\nfor i in {1..60}; do\n  sleep 0.02\ndone\ntrue\n", 4),
        ("true\nseq 2 | while read n; do pause 0.7; done\ntrue\n", 2),
    ],
    ids=["one of three calls", "a loop of brief ones", "in a subshell"],
)
def test_the_scripts_line_is_named(shell, script, line):
    assert f"ends at job.sh:{line}" in slow_child(run_script(shell, script)[0]).evidence


def test_a_second_costly_command_gets_advice_too(shell):
    advice = slow_child(run_script(shell, "spin 2\nsleep 1\ntrue")[0]).advice
    assert "spin is computing" in advice and "sleep is mostly asleep" in advice


def test_a_producer_that_starts_many_programs_limits_its_pipe(shell):
    trace, _ = run_script(shell, "seq 2000 | xargs -n1 /bin/echo | sort | wc -l")
    assert slow_child(trace).subject == "brief commands in xargs", tree(trace)


def test_a_shell_that_computes_is_not_waiting_for_its_heartbeat(shell):
    script = "(while :; do sleep 1; done) >/dev/null 2>&1 &\nwhile ((SECONDS < 3)); do :; done\nkill $!"
    finding = slow_child(run_script(shell, script)[0])
    assert finding.subject == "job.sh" and "shell itself" in finding.advice


def test_the_cost_of_starting_many_commands_goes_with_them(jobs):
    jobs.run("import subprocess\nfor _ in range(1500): subprocess.check_output(['true'])")
    assert "hot_code" not in [finding.cause for finding in explain(jobs.trace()).findings]


def test_a_client_that_polls_its_socket_is_given_its_server(shell):
    needs.program("curl")
    with run_web() as url:
        trace, _ = run_script(shell, f"curl -s --noproxy '*' '{url}/page?delay=1.2&key={SECRET}' | wc -c")
    finding = slow_child(trace)
    assert finding.subject == "curl" and url.removeprefix("http://") in finding.evidence and "socket" in finding.advice
    assert SECRET.encode() not in shell.written_bytes()


@pytest.mark.skipif(sys.byteorder != "little", reason="the kernel prints words in the machine's order")
def test_the_kernels_addresses_are_read():
    assert address_in("0100007F:1F90") == address_in("0000000000000000FFFF00000100007F:1F90") == "127.0.0.1:8080"
    assert address_in("B80D0120000000000000000001000000:01BB") == "[2001:0db8:0000:0000:0000:0000:0000:0001]:443"


def test_clients_that_take_turns_are_counted_and_advised_to_go_side_by_side(shell):
    needs.program("curl")
    with run_web() as url:
        trace, _ = run_script(shell, f"for i in 1 2 3 4 5 6 7 8; do curl -s --noproxy '*' '{url}/page?delay=0.5'; done")
    assert len(named(trace, "curl")) >= 6 and "side by side" in slow_child(trace).advice


@pytest.mark.parametrize("guarded", ["true", "pause 0.4"])
def test_a_wait_for_a_files_lock_is_named(shell, guarded):
    needs.program("flock")
    trace, _ = run_script(shell, f"exec 9>lock; flock 9; ( (sleep 1.5; flock -u 9) & ); flock lock {guarded}; true")
    finding = slow_child(trace)
    assert finding.subject == "flock" and "lock on a file" in finding.advice


@pytest.mark.parametrize("ending", ["child.kill()", "child.communicate()"], ids=["never collected", "read at last"])
def test_output_that_the_parent_does_not_read_is_blamed(shell, ending):
    program = f"""
        import subprocess
        child = subprocess.Popen(["sh", "-c", "yes error | head -c 1000000 >&2"], stderr=subprocess.PIPE)
        try:
            child.wait(1.5)
        except subprocess.TimeoutExpired:
            {ending}
        """
    shell.run(program, JOBTRACE_SAMPLE="1")
    finding = slow_child(shell.trace())
    assert finding.subject == "unread output of yes" and "communicate()" in finding.advice


def test_a_full_pipe_between_stages_is_not_the_parents_fault(shell):
    program = "import subprocess; subprocess.run('yes | sip 1', shell=True, capture_output=True)"
    shell.run(program, JOBTRACE_SAMPLE="1")
    trace = shell.trace()
    assert slow_child(trace).subject == "sip" and not any(span.number(stage_names.UNREAD_S) for span in trace.spans)


def test_a_program_that_was_left_holding_the_output_is_named(shell):
    program = "import subprocess; subprocess.run('echo started; server 1.5 &', shell=True, capture_output=True)"
    shell.run(program, JOBTRACE_SAMPLE="1")
    finding = slow_child(shell.trace())
    assert finding.subject == "server, left running" and ">/dev/null" in finding.advice


def test_python_stages_nest_in_their_place(shell):
    shell.write("slow.py", "import time, jobtrace\nwith jobtrace.span('work'):\n    time.sleep(1.5)\nprint('x')")
    shell.write("inner.sh", "python slow.py | cat\ntrue")
    trace, _ = run_script(shell, "bash inner.sh\ntrue")
    assert [span.name for span in trace.ancestors(one(trace, "work"))] == ["slow.py", "inner.sh", "job.sh", "job.sh"]
    assert one(trace, "slow.py").role == names.PROCESS and one(trace, "slow.py").number(stage_names.PEAK_MEMORY) > 0
    blocked = next(finding for finding in explain(trace).findings if finding.cause == "blocked_call")
    assert blocked.subject == "slow.py:3" and blocked.seconds == pytest.approx(1.5, rel=0.15)
    assert tree(Trace(trace.spans)) == tree(trace)


@pytest.mark.parametrize(
    "call",
    ["subprocess.run(['bash', '-c', command])", "os.system(command)"],
    ids=["the last command replaces the shell", "os.system"],
)
def test_stages_are_seen_below_a_traced_process_without_a_further_thread(shell, call):
    result = shell.run(
        f"""
        import os, subprocess
        command = "pause 0.6; compile 1.5"
        before = os.listdir("/proc/self/task")
        {call}
        print(os.listdir("/proc/self/task") == before)
        """,
        JOBTRACE_SAMPLE="1",
    )
    trace = shell.trace()
    assert result.stdout == "True\n"
    assert slow_child(trace).subject == "compile", tree(trace)
    assert on_path(trace, "compile") == pytest.approx(1.5, rel=0.15)


def test_python_children_and_brief_ones_load_nothing(jobs):
    result = jobs.run(
        """
        import subprocess, sys, time
        from jobtrace.record.stdlib import spawns
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(0.5)"])
        print(len(spawns.opaque), child.wait(), "jobtrace.record.probes.descendants" in sys.modules)
        subprocess.run(["true"])
        print(len(spawns.opaque))
        """,
        JOBTRACE_SAMPLE="1",
    )
    assert result.stdout == "0 0 False\n0\n"


def test_a_stage_that_was_running_at_a_kill_is_kept(shell):
    until_recorded = (
        """for _ in $(seq 100); do sleep 0.3; grep -aqr '"pause"' "$JOBTRACE_DIR" && break; done; sleep 0.5"""
    )
    shell.write("job.sh", f"pause 60 &\n{until_recorded}\nkill -KILL $PPID $!")
    shell.cli("run", "--", "bash", "job.sh", code=-9)
    assert one(shell.trace(), "pause").seconds > 0


def test_a_years_stages_make_a_bounded_number_of_spans():
    class Journal:
        crowded = False
        next_id = staticmethod(lambda: 1)
        record = staticmethod(lambda *fields: None)
        id = 1

    command = OpenSpan("job.sh")
    command.journal = command.thread = Journal
    recording, clock, spans = Recording(command), 0, 0
    while clock < 365 * 86400e9:
        clock += recording.shortest
        recording.begin("stage", "", clock, {})
        spans += 1
    assert spans < 2500


def test_a_pipe_that_is_too_brief_for_stages_is_not_put_on_its_first_program(shell):
    shell.run("""
        import subprocess
        for _ in range(25): subprocess.run("echo a | pause 0.04", shell=True)
    """)
    finding = next(each for each in explain(shell.trace()).findings if each.cause == "slow_child")
    assert finding.subject == "echo | pause"
