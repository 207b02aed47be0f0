"""cgroup v2 and NFS, in a real kernel. Runs are recorded in the guest, and explained outside it."""

import shlex
import textwrap

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import needs
from tests.support.envs import python_with
from tests.support.jobs import REPOSITORY, Jobs, named
from tests.support.machine import run_in_machine

pytestmark = pytest.mark.timeout(900)
SCRIPT = """
    export JOBTRACE=1 JOBTRACE_DIR=$PWD/journals _JOBTRACE_STRICT=1
    groups=/sys/fs/cgroup
    mkdir -p $groups/pod/container $groups/small
    echo "+cpu +memory" | tee $groups/cgroup.subtree_control $groups/pod/cgroup.subtree_control
    echo "50000 100000" >$groups/pod/cpu.max
    echo $((60 << 20)) >$groups/small/memory.max
    inside() { ( echo $BASHPID >$groups/$1/cgroup.procs; shift; exec "$@" ); }

    JOBTRACE_RUN_ID=limited inside pod/container $python computing.py
    JOBTRACE_RUN_ID=hidden inside pod/container unshare --cgroup --mount sh -ec \\
        "umount $groups; mount -t cgroup2 cgroup2 $groups; exec $python computing.py"
    JOBTRACE_RUN_ID=killed inside small $python starting.py

    mkdir -p /var/lib/nfs/{v4recovery,rpc_pipefs} /mnt/{served,shared}
    touch /var/lib/nfs/{etab,rmtab}
    mount -t tmpfs tmpfs /mnt/served
    mount -t nfsd nfsd /proc/fs/nfsd
    exportfs -i -o rw,fsid=0,no_root_squash,insecure 127.0.0.1:/mnt/served
    rpc.mountd -N 2 -N 3
    rpc.nfsd -G 10 -L 10 -N 3 -H 127.0.0.1 4
    mount -t nfs4 -o noac 127.0.0.1:/ /mnt/shared
    cp -r source/library /mnt/served
    tc qdisc add dev lo root netem delay 3ms
    JOBTRACE_RUN_ID=nfs JOBTRACE_DIR=/mnt/shared/journals PYTHONPATH=/mnt/shared $python -B importing.py
    cp -r /mnt/served/journals/*/ journals
"""
# The kernel may choose a second victim before the first has freed its memory, so the parent is exempt.
STARTING = """
    import os, pathlib, sys
    pathlib.Path("/proc/self/oom_score_adj").write_text("-1000")
    os.system(f"choom -n 0 -- {sys.executable} -c 'hoard = bytes([1]) * 10**8'")
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    needs.heavy("the emulated machine")
    needs.program("rpc.nfsd")
    python = python_with("for-the-machine", install=("--no-deps", "--compile-bytecode", REPOSITORY), fresh=True)
    jobs = Jobs(tmp_path_factory.mktemp("machine"))
    jobs.write("computing.py", "import time\nwhile time.process_time() < 4: pass")
    jobs.write("starting.py", STARTING)
    jobs.write("source/library/__init__.py", "".join(f"from . import part{number}\n" for number in range(150)))
    for number in range(150):
        jobs.write(f"source/library/part{number}.py", "")
    jobs.write("importing.py", "import library, jobtrace\nfor _ in range(200):\n    with jobtrace.span('call'): pass")
    run_in_machine(jobs.folder, f"python={shlex.quote(str(python))}\n{textwrap.dedent(SCRIPT)}")
    return lambda run_id: jobs.journals.read(jobs.journals.resolve(run_id))


def findings(trace):
    explanation = explain(trace)
    return {finding.cause: finding for finding in explanation.findings + explanation.minor_findings}


def test_a_limit_on_a_parent_cgroup(runs):
    finding = explain(runs("limited")).findings[0]
    assert (finding.cause, finding.subject) == ("cpu_throttled", "limit 0.5 CPU")
    assert finding.seconds == pytest.approx(4, rel=0.3)


def test_where_that_limit_cannot_be_seen_other_work_is_not_blamed(runs):
    finding = findings(runs("hidden"))["cpu_contention"]
    assert finding.seconds == pytest.approx(4, rel=0.3)
    assert "can't see the cgroups above" in finding.evidence and "Other work" not in finding.advice


def test_an_out_of_memory_kill(runs):
    assert "at a limit of 60 MiB" in findings(runs("killed"))["oom_killed"].evidence


def test_imports_from_nfs_and_a_journal_on_it(runs):
    trace = runs("nfs")
    finding = findings(trace)["slow_filesystem"]
    assert finding.subject == "/mnt/shared (nfs4)" and 0.006 <= finding.details["nfs_round_trip_s"] < 0.1
    assert sum(span.number(names.NFS_REQUESTS) for span in trace.spans) > 150
    assert (sum(span.number(names.COUNT, 1) for span in named(trace, "call")), trace.status) == (200, "ok")
