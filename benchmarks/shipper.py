"""The shipper's own CPU time and memory, which come out of the job's quota. Needs Linux.

python -m benchmarks.shipper
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import run_once
from tests.support import needs
from tests.support.jobs import Jobs
from tests.support.otlp import Receiver, shipper_pids, stop_shippers

# Makes as many spans as each line asks for, and waits until they are sent.
JOB = """
    import sys, jobtrace
    for line in sys.stdin:
        for first in range(0, int(line), 500):
            with jobtrace.span(f"batch {first}"):
                for number in range(min(int(line), 500) - 1):
                    with jobtrace.span(f"part {number}", rows=number, table="orders"):
                        pass
        print(jobtrace.flush(timeout=120), flush=True)
"""
SPANS = 50_000
IDLE_S = 10


def cpu_s(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure(protocol, bare_s):
    with tempfile.TemporaryDirectory() as folder, Receiver(protocol) as receiver:
        jobs = Jobs(folder)
        with jobs.start(JOB, **receiver.environ) as job:

            def after_sending(spans):
                print(spans, file=job.stdin, flush=True)
                assert job.stdout.readline() == "True\n"
                return cpu_s(pid), peak_mib(pid)

            (pid,) = needs.wait_until(lambda: shipper_pids(jobs), "the shipper")
            start_s, start_mib = after_sending(1)
            time.sleep(IDLE_S)
            idle_s = cpu_s(pid)
            busy_s, busy_mib = after_sending(SPANS)
            job.communicate()
        stop_shippers(jobs)
    print(
        f"| {protocol} | {start_s * 1000:.0f} ms ({start_s / bare_s:.0f}x) | {(idle_s - start_s) / IDLE_S:.2%} "
        f"| {(busy_s - idle_s) / SPANS * 1e6:.0f} µs | {start_mib:.0f} MiB | {busy_mib:.0f} MiB |"
    )


def main():
    bare_s = statistics.median(run_once([sys.executable, "-c", "pass"], {}).cpu_s for _ in range(21))
    print(f"| Protocol | Start (of a bare interpreter) | Idle, of a core | Per span | Memory | After {SPANS:,} spans |")
    print("|---|---|---|---|---|---|")
    for protocol in ("http/protobuf", "grpc"):
        measure(protocol, bare_s)


if __name__ == "__main__":
    main()
