"""Against a stand-in for the driver's library. test_real_gpu.py does the same on a card."""

import subprocess
from pathlib import Path

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import needs
from tests.support.jobs import one

JOB = """
    import os, sys, time
    import jobtrace
    from kedro.pipeline import Node

    def train():
        start, busy, idle = time.time(), float(sys.argv[1]), float(sys.argv[2])
        os.environ.update(GPU_BUSY_FROM=f"{start * 1e6:.0f}", GPU_BUSY_UNTIL=f"{(start + busy) * 1e6:.0f}")
        time.sleep(busy + idle)
        print(len(os.listdir("/proc/self/task")), "jobtrace.record.probes.nvml" in sys.modules)
        return 1

    with jobtrace.run("training"):
        Node(train, None, "model", name="train").run()
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("nvml.c")
    subprocess.run([needs.program("cc"), "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True)
    return {"LD_LIBRARY_PATH": folder, "CUDA_VISIBLE_DEVICES": "0,1", "GPU_MEMORY": 1 << 30}


def train(jobs, busy, idle, **env):
    printed = jobs.run(JOB, busy, idle, JOBTRACE_SERVICE="1", **env).stdout.splitlines()[-1]
    trace = jobs.trace()
    return one(trace, "node train"), explain(trace), printed


def causes(explanation):
    return [finding.cause for finding in explanation.findings]


def test_a_step_that_mostly_leaves_its_gpus_idle(jobs, driver):
    step, explanation, _ = train(jobs, 0.6, 2.4, **driver, JOBTRACE_SAMPLE="1")
    assert step.attributes[names.GPU_DEVICES] == ["Tesla T4"] * 2
    assert (step.number(names.GPU_MEMORY_USED), step.number(names.GPU_MEMORY_TOTAL)) == (1 << 30, 32 << 30)
    assert step.number(names.GPU_OBSERVED_S) > 2.8
    assert step.number(names.GPU_UTILISATION) == pytest.approx(0.9 * 0.6 / 3, abs=0.06)
    finding = explanation.findings[0]
    assert (finding.cause, finding.subject) == ("gpu_idle", "node train")
    assert finding.seconds == pytest.approx(2.4, rel=0.25) and "2 x Tesla T4" in finding.evidence


def test_a_busy_gpu_is_no_finding_and_needs_no_thread(jobs, driver):
    step, explanation, printed = train(jobs, 1, 0, **{**driver, "CUDA_VISIBLE_DEVICES": "GPU-1"}, JOBTRACE_SAMPLE=0)
    assert step.attributes[names.GPU_DEVICES] == ["Tesla T4"] and step.number(names.GPU_UTILISATION) > 0.6
    assert "gpu_idle" not in causes(explanation) and printed == "1 True"


def test_what_the_driver_has_forgotten_is_not_called_idle(jobs, driver):
    step, explanation, _ = train(jobs, 2, 2.5, **driver, JOBTRACE_SAMPLE=0)
    assert step.number(names.GPU_OBSERVED_S) < 2.1 and "gpu_idle" not in causes(explanation)
    assert any("GPU utilisation was seen for only" in note for note in explanation.notes)


@pytest.mark.parametrize(("visible", "found"), [("0,1", True), (None, False)])
def test_an_untouched_gpu_is_idle_if_it_was_set_aside(jobs, driver, visible, found):
    env = {**driver, "GPU_MEMORY": 0, "GPU_NO_SAMPLES": 1, "CUDA_VISIBLE_DEVICES": visible}
    step, explanation, _ = train(jobs, 0, 0.8, **env, NVIDIA_VISIBLE_DEVICES=None)
    assert names.GPU_UTILISATION not in step.attributes and ("gpu_idle" in causes(explanation)) == found


def test_a_library_without_a_driver_is_no_gpu(jobs, driver):
    step, _, _ = train(jobs, 0, 0, **driver, GPU_NO_DRIVER=1)
    assert names.GPU_DEVICES not in step.attributes


def test_without_the_library_nothing_is_loaded(jobs):
    if Path("/dev/nvidiactl").exists():
        needs.missing("this machine has a GPU", optional=True)
    step, _, printed = train(jobs, 0, 0, JOBTRACE_SAMPLE=0)
    assert names.GPU_DEVICES not in step.attributes and printed == "1 False"


@pytest.mark.parametrize(("visible", "devices"), [("MIG-7-bb", 1), ("MIG-GPU-0-aa/1/0", 1), ("MIG-8", 0)])
def test_mig_slices_are_matched(jobs, driver, visible, devices):
    step, _, _ = train(jobs, 0, 0, **{**driver, "CUDA_VISIBLE_DEVICES": visible})
    assert len(step.attributes.get(names.GPU_DEVICES, ())) == devices


def test_nvidias_own_bindings_read_the_stand_in_as_ours_do(jobs, driver):
    job = """
        import pynvml
        from jobtrace.record.probes import nvml

        pynvml.nvmlInit()
        handle, ours = pynvml.nvmlDeviceGetHandleByIndex(1), nvml.visible_devices()[1]
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle, pynvml.nvmlMemory_v2)
        samples = pynvml.nvmlDeviceGetSamples(handle, pynvml.NVML_GPU_UTILIZATION_SAMPLES, 0)[1]
        rate = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu / 100
        print((memory.used, memory.total), [each.sampleValue.uiVal for each in samples], rate)
        print(ours.memory(), [percent for _, percent in ours.samples(0)], ours.busy_share())
    """
    theirs, ours = jobs.run(job, **driver, GPU_BUSY_UNTIL=1 << 62).stdout.splitlines()
    assert ours == theirs == f"{(1 << 30, 16 << 30)} {[90] * 15} 0.9"


PLAIN_JOB = """
    import ctypes, os, sys, time

    def prepare(seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            sum(range(1000))

    def train(host_s, device_ms):
        for _ in range(20):
            prepare(host_s)
            cuda.synchronize(device_ms)

    cuda = ctypes.CDLL("libnvidia-ml.so.1")
    if sys.argv[1] == "cuda":
        cuda.start_cuda()
    prepare(0.4)
    os.environ["GPU_BUSY_UNTIL"] = str(1 << 62)
    train(float(sys.argv[2]), int(sys.argv[3]))
"""


def findings_of_plain_job(jobs, *arguments, **env):
    jobs.run(PLAIN_JOB, *arguments, **env)
    return {finding.cause: finding for finding in explain(jobs.trace()).findings}


def test_a_wait_for_a_busy_gpu_is_not_the_jobs_own_computing(jobs, driver):
    found = findings_of_plain_job(jobs, "cuda", 0, 100, **driver)
    assert found["gpu_bound"].subject == "job.py:11 in train" and "Tesla T4" in found["gpu_bound"].evidence
    assert 1.4 < found["gpu_bound"].seconds < 2.4
    assert "run once with CUDA_LAUNCH_BLOCKING=1" in found["gpu_bound"].advice
    assert "hot_code" not in found or "prepare" in found["hot_code"].subject


def test_with_blocking_launches_the_line_is_the_works_own(jobs, driver):
    finding = findings_of_plain_job(jobs, "cuda", 0, 100, **driver, CUDA_LAUNCH_BLOCKING=1)["gpu_bound"]
    assert "each line waited for its own work" in finding.evidence and "run once" not in finding.advice


def test_cuda_is_noticed_while_other_native_threads_end(jobs, driver):
    job = """
        import ctypes, os, time
        import numpy

        cuda = ctypes.CDLL("libnvidia-ml.so.1")
        numpy.ones((500, 500)) @ numpy.ones((500, 500))
        time.sleep(0.6)
        os.wait() if os.fork() else os._exit(0)
        cuda.start_cuda()
        for _ in range(15):
            cuda.synchronize(100)
    """
    jobs.run(job, **driver, GPU_BUSY_UNTIL=1 << 62, PYTHONWARNINGS="ignore")
    assert "gpu_bound" in causes(explain(jobs.trace()))


def test_a_host_that_keeps_its_gpu_waiting_is_told_so(jobs, driver):
    found = findings_of_plain_job(jobs, "cuda", 0.09, 5, **driver, GPU_PERCENT=5)
    assert "gpu_bound" not in found and "prepare" in found["hot_code"].subject
    assert "its GPU was" in found["hot_code"].evidence and "The GPU waits" in found["hot_code"].advice


def test_a_wait_begins_before_the_drivers_figure_shows_it(jobs, driver):
    job = """
        import ctypes, os, time
        cuda = ctypes.CDLL("libnvidia-ml.so.1")
        cuda.start_cuda()
        time.sleep(0.5)
        os.environ.update(GPU_BUSY_FROM=f"{(time.time() + 0.3) * 1e6:.0f}", GPU_BUSY_UNTIL=str(1 << 62))
        [cuda.synchronize(100) for _ in range(30)]
    """
    jobs.run(job, **driver)
    found = {finding.cause: finding for finding in explain(jobs.trace()).findings}
    assert found["gpu_bound"].seconds > 2.6 and "hot_code" not in found


def test_on_a_shared_gpu_only_the_calls_that_wait_for_it_count(jobs, driver):
    found = findings_of_plain_job(jobs, "cuda", 0.07, 70, **driver, GPU_PROCESSES=3)
    assert found["gpu_bound"].subject == "job.py:11 in train" and "3 processes" in found["gpu_bound"].evidence
    assert "prepare" in found["hot_code"].subject and found["hot_code"].seconds > 1


def test_a_job_that_never_uses_cuda_is_not_held_up_by_a_busy_gpu(jobs, driver):
    found = findings_of_plain_job(jobs, "cpu", 0, 50, **driver)
    assert "gpu_bound" not in found and "GPU" not in found["hot_code"].evidence


def test_another_persons_busy_gpu_is_not_the_jobs(jobs, driver):
    found = findings_of_plain_job(jobs, "cuda", 0.08, 0, **driver, GPU_0_IS_OURS=1)
    assert "gpu_bound" not in found or found["gpu_bound"].seconds < 0.5
    assert "prepare" in found["hot_code"].subject and found["hot_code"].seconds > 1.5
