"""On a real NVIDIA card, with a CUDA build of PyTorch in this Python's environment."""

import importlib.util
from pathlib import Path

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import needs
from tests.support.jobs import named, one

JOB = """
    import sys, time
    import torch
    from jobtrace.instrument import Step

    def multiply(seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            total = (matrix @ matrix).sum().item()
        return total

    def one_by_one(seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            matrix[0, 0].item()

    matrix = torch.ones(8192, 8192, device="cuda")
    print(multiply(0.01))
    with Step("work", {"jobtrace.role": "step"}):
        globals()[sys.argv[1]](float(sys.argv[2]))
        time.sleep(float(sys.argv[3]))
"""


@pytest.fixture(autouse=True)
def card():
    if not Path("/dev/nvidiactl").exists() or importlib.util.find_spec("torch") is None:
        needs.missing("needs an NVIDIA GPU and PyTorch", optional=True)


def causes(trace):
    return {finding.cause: finding for finding in explain(trace).findings}


@pytest.fixture
def run(jobs):
    def run(*arguments):
        done = jobs.run(JOB, *arguments, CUDA_VISIBLE_DEVICES=0)
        assert (done.stdout, done.stderr) == (f"{8192.0**3}\n", "")
        trace = jobs.trace()
        return one(trace, "work"), causes(trace)

    return run


def test_a_step_that_leaves_the_card_idle(run):
    step, found = run("multiply", 1.5, 4.5)
    assert step.number(names.GPU_UTILISATION) == pytest.approx(0.25, abs=0.06)
    assert 256 << 20 < step.number(names.GPU_MEMORY_USED) < step.number(names.GPU_MEMORY_TOTAL)
    assert step.number(names.GPU_IDLE_S) == pytest.approx(4.5, rel=0.15)
    assert found["gpu_idle"].subject == "work"


def test_a_job_that_waits_for_the_card(run):
    _, found = run("multiply", 5, 0)
    assert found["gpu_bound"].subject == "job.py:8 in multiply"
    assert found["gpu_bound"].seconds == pytest.approx(5, rel=0.15) and "gpu_idle" not in found


def test_tiny_operations_are_the_hosts_time(run):
    _, found = run("one_by_one", 5, 0)
    assert "gpu_bound" not in found or found["gpu_bound"].seconds < 2
    assert "one_by_one" in found["hot_code"].subject and "The GPU waits" in found["hot_code"].advice


QUEUED = """
    import torch
    matrix = torch.ones(8192, 8192, device="cuda")
    for _ in range(15):
        products = [matrix @ matrix for _ in range(10)]
        products[-1].sum().item()
"""


@pytest.mark.parametrize(("is_blocking", "line"), [(0, "job.py:5"), (1, "job.py:4")])
def test_blocking_launches_name_the_line_that_gave_the_work(jobs, is_blocking, line):
    jobs.run(QUEUED, CUDA_LAUNCH_BLOCKING=is_blocking)
    assert causes(jobs.trace())["gpu_bound"].subject == line


def test_processes_that_share_the_card(jobs):
    jobs.write("work.py", QUEUED)
    jobs.run("""
        import subprocess, sys
        for child in [subprocess.Popen([sys.executable, "work.py"]) for _ in range(2)]:
            child.wait()
    """)
    finding = causes(jobs.trace())["gpu_bound"]
    assert "2 processes computed on that GPU" in finding.evidence and finding.advice.startswith("Give each process")


TRAINING = """
    import torch, torch.distributed as dist
    from torch.utils.data import DataLoader, TensorDataset

    torch.manual_seed(0)
    dist.init_process_group("nccl", device_id=torch.device("cuda:0"))
    layer = torch.nn.Linear(256, 256).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layer)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for (batch,) in DataLoader(TensorDataset(torch.randn(4096, 256)), batch_size=64, num_workers=2, pin_memory=True):
        loss = model(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
        dist.all_reduce(loss.detach())
    dist.destroy_process_group()

    # A capture fails if any thread makes certain calls to CUDA meanwhile. This one spans many of the sampler's looks.
    graph, value = torch.cuda.CUDAGraph(), torch.zeros(1, device="cuda")
    with torch.cuda.graph(graph):
        for _ in range(10):
            value += 1
            __import__("time").sleep(0.1)
    graph.replay()
    print(loss.item(), value.item(), torch.compile(lambda x: x.sin() * 2)(value).item())
"""


def test_nccl_forked_loaders_graphs_and_compiling_give_the_same_results(jobs):
    address = ["--master-addr", "127.0.0.1", "--local-addr", "127.0.0.1"]
    command = [jobs.python, "-m", "torch.distributed.run", *address, jobs.write("train.py", TRAINING)]
    untraced, traced = (jobs.command(*command, NCCL_SOCKET_IFNAME="lo", JOBTRACE=on) for on in (None, 1))
    assert traced.stdout == untraced.stdout and "jobtrace" not in traced.stderr
    trace = jobs.trace()
    assert trace.status == "ok" and names.GPU_IN_USE in one(trace, "rank 0").attributes
    assert sum(span.number(names.COUNT, 1) for span in named(trace, "all_reduce")) == 64
