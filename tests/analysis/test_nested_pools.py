"""Pools inside the workers of another pool."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support import names
from tests.support.findings import causes
from tests.support.sketch import Sketch


def causes_on(cpus, processes, stage_wait_s=0.0):
    """Each process runs eight commands of a second from a pool of one. They compute, or wait for a CPU."""
    run = Sketch()
    root = run.process("job.py", 0, 8, resource={names.CPU_COUNT: cpus})
    for number in range(processes):
        worker = run.process("worker", 0, 8, root, resource={names.CPU_COUNT: cpus})
        for start in range(8):
            pool = {"pool": "threads", "pool_workers": 1, "thread_id": 1000 + number, "queued_s": start}
            task = run.add("task pack", start, start + 1, worker, role="task", cpu_s=0.0, **pool)
            used = {"role": "spawn", "child_cpu_s": 1 - stage_wait_s}
            shell = run.inside(task, "sh", start, start + 1, child_cpu_wait_s=0.0, **used)
            run.add("gzip", start, start + 1, shell, child_cpu_wait_s=stage_wait_s, **used)
    return {finding.cause for finding in explain(run.trace()).findings}


@pytest.mark.parametrize(("cpus", "processes", "has_room"), [(2, 1, True), (2, 2, False), (8, 2, True), (8, 8, False)])
def test_a_pool_is_too_small_only_if_its_like_leave_cpus_free(cpus, processes, has_room):
    assert ("pool_queue" in causes_on(cpus, processes)) == has_room


def test_a_pool_whose_shells_stages_wait_for_a_cpu_is_not_too_small():
    assert "pool_queue" not in causes_on(2, 1, stage_wait_s=0.6)


@pytest.mark.parametrize(("shards", "is_skewed"), [([30, 3, 3], True), ([16, 15, 15], False)])
def test_a_pool_that_got_most_of_the_work_is_said_to_have(jobs, shards, is_skewed):
    jobs.run(f"""
        import time
        from concurrent.futures import ThreadPoolExecutor
        def send(item): time.sleep(0.1)
        def send_shard(size): list(ThreadPoolExecutor(2).map(send, range(size)))
        list(ThreadPoolExecutor(3).map(send_shard, {shards}))
    """)
    found = causes(jobs)["pool_queue"]
    assert ("the others had only 6 between them" in found.evidence) == is_skewed
    assert ("evenly" in found.advice) == is_skewed
