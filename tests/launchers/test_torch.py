"""PyTorch on CPUs: a DataLoader with and without workers, and two ranks under torchrun."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs, steps
from tests.support.clusters import Isolated
from tests.support.jobs import named, one
from tests.support.torch_env import python_with_torch

MODEL = """
import time
import torch
from torch.utils.data import DataLoader, Dataset

class Photos(Dataset):
    def __init__(self, seconds=0):
        self.seconds = seconds

    def __len__(self):
        return 60

    def __getitem__(self, index):
        time.sleep(self.seconds)
        return torch.full((4,), index / 60)

def new_model():
    torch.manual_seed(1)
    return torch.nn.Linear(4, 1)

def train(model, loader, step_s=0, after_step=lambda loss: None):
    for batch in loader:
        time.sleep(step_s)
        loss = model(batch).square().mean()
        loss.backward()
        after_step(loss.detach())
    return round(sum(each.grad.sum().item() for each in model.parameters()), 3)
"""
RANKS = """
import sys
import torch.distributed as dist
from model import *

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(new_model())
step_s = float(sys.argv[1]) if dist.get_rank() == 1 else 0
total = train(model, DataLoader(Photos(), batch_size=2), step_s, dist.all_reduce)
totals = [None, None]
dist.all_gather_object(totals, (total, "hunter2"))
if dist.get_rank() == 0:
    print(totals)
dist.barrier()
dist.destroy_process_group()
"""


def project(folder, network):
    needs.heavy("PyTorch")
    jobs = Isolated(folder, python_with_torch(), network)
    jobs.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1", PYTHONWARNINGS="ignore:This DataLoader will")
    jobs.write("model.py", MODEL)
    return jobs


@pytest.fixture(scope="module")
def loops(tmp_path_factory, network):
    source = """
        import jobtrace
        from model import *

        train(new_model(), DataLoader(Photos()))
        class Decoded(Photos):
            def __getitem__(self, index):
                sum(number * number for number in range(300_000))
                return torch.zeros(4)

        with jobtrace.run("decoded"):
            train(new_model(), DataLoader(Decoded()))
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                return map(Photos(0.1).__getitem__, range(3))

        with jobtrace.run("streamed"):
            train(new_model(), DataLoader(Stream()))
        with jobtrace.run("fed"):
            train(new_model(), DataLoader(Photos(0.01), batch_size=2, num_workers=2), 0.1)
    """
    jobs = project(tmp_path_factory.mktemp("loops"), network)
    runs = jobs.runs_by_name(source, JOBTRACE_SERVICE="1")
    planted = "from model import *\ntrain(new_model(), DataLoader(Photos({}), num_workers={}))"
    for name, seconds, workers in ("quick", 0, 0), ("inline", 0.05, 0), ("worker", 0.05, 1):
        (runs[name],) = jobs.new_runs(planted.format(seconds, workers))
    return runs


def torchrun(folder, network, step_s, **env):
    jobs = project(folder, network)
    address = ["--master-addr", "127.0.0.1", "--local-addr", "127.0.0.1"]
    return jobs, jobs.command("torchrun", "--nproc-per-node", 2, *address, jobs.write("train.py", RANKS), step_s, **env)


@pytest.fixture(scope="module")
def even(tmp_path_factory, network):
    return torchrun(tmp_path_factory.mktemp("even"), network, 0)


@pytest.mark.parametrize(("name", "workers"), [("inline", 0), ("worker", 1)])
def test_diff_names_a_slow_dataset(loops, name, workers):
    found = steps.first_cause(loops["quick"], loops[name])
    assert (found.cause, found.subject, found.details["steps"]) == ("input_starved", "Photos", 60)
    assert found.seconds == pytest.approx(3, rel=0.2)
    assert f"num_workers={workers}" in found.evidence and "sleep at model.py:13" in found.evidence
    assert f"num_workers from {workers}" in found.advice


def test_a_dataset_that_computes_has_its_line_named(loops):
    assert "spent the time in: computing at job.py:7" in steps.finding(loops["decoded"], "input_starved").evidence


def test_more_workers_would_repeat_an_iterable_datasets_items(loops):
    assert "get_worker_info()" in steps.finding(loops["streamed"], "input_starved").advice
    assert "get_worker_info()" not in steps.finding(loops["inline"], "input_starved").advice


def test_workers_that_start_for_each_pass_are_to_be_kept(tmp_path, network):
    source = """
        from model import *
        if __name__ == "__main__":
            loader = DataLoader(Photos(), batch_size=60, num_workers=1, multiprocessing_context="spawn")
            for _ in range(4):
                list(loader)
    """
    (run,) = project(tmp_path, network).new_runs(source)
    assert "persistent_workers=True" in steps.finding(run, "process_startup").advice


def test_a_module_is_named_by_its_class_and_anomaly_detection_is_seen(tmp_path, network):
    source = """
        from model import *
        torch.autograd.set_detect_anomaly(True)
        layer, batch = torch.nn.Linear(1000, 1000), torch.ones(1000, 1000)
        torch.optim.SGD(layer.parameters())
        until = time.monotonic() + 4
        while time.monotonic() < until:
            layer(batch)
    """
    (run,) = project(tmp_path, network).new_runs(source)
    computing, imports = steps.finding(run, "hot_code"), steps.finding(run, "slow_imports")
    assert computing.details["call"] == "torch.Linear.forward"
    assert computing.advice.startswith("Run without autograd's anomaly detection")
    assert "only where it is needed" not in imports.advice


def test_a_loader_that_keeps_up_is_no_finding(loops):
    assert "input_starved" not in [each.cause for each in explain(loops["fed"]).findings]
    assert not [span.name for run in loops.values() for span in run.spans if span.error]


def test_ranks_have_their_numbers_and_collectives(even):
    jobs, _ = even
    trace = jobs.trace()
    assert trace.name == "torchrun"
    for number in 0, 1:
        rank = one(trace, f"rank {number}")
        assert rank.number(names.RANK, -1) == number
        calls = [span for span, _ in trace.walk(rank) if span.category == names.NETWORK]
        counts = {call.name: steps.number_of([each for each in calls if each.name == call.name]) for call in calls}
        assert counts == {"all_reduce gradients": 30, "all_reduce": 30, "all_gather_object": 1, "barrier": 1}
    assert len(named(trace, "init_process_group")) == 2 and b"hunter2" not in jobs.written_bytes()


def test_time_in_collectives_is_not_taken_for_round_trips(even):
    trace = even[0].trace()
    assert "no_sync()" in steps.finding(trace, "collectives").advice
    assert "remote_round_trips" not in [each.cause for each in explain(trace).minor_findings]


def test_diff_names_the_rank_that_the_other_waits_for(even, tmp_path, network):
    jobs, _ = torchrun(tmp_path, network, 0.2)
    found = steps.first_cause(even[0].trace(), jobs.trace())
    assert (found.cause, found.subject) == ("straggler", "rank 1") and "sleep at model.py:22" in found.evidence
    assert found.seconds == pytest.approx(6, rel=0.2)


def test_the_output_is_the_same_untraced(even, tmp_path, network):
    assert torchrun(tmp_path, network, 0, JOBTRACE="0")[1].stdout == even[1].stdout != ""


def test_conformance_with_a_compiled_model(tmp_path, network):
    program = """
        import os, sys, warnings
        import torch.distributed as dist
        from model import *

        sys.stderr = sys.stdout
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        model = torch.compile(torch.nn.parallel.DistributedDataParallel(new_model()), backend="eager")

        @torch.compile(backend="eager", fullgraph=True)
        def share(loss):
            dist.all_reduce(loss)

        print(train(model, DataLoader(Photos(), batch_size=20), after_step=share))
        dist.destroy_process_group()
    """
    conformance.check(project(tmp_path, network), conformance.manifest("torch").tested[0].modules, program)
