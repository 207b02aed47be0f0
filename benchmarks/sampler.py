"""The CPU time that the stall sampler's thread takes, as a share of one CPU.

Usage: scripts/dev python -m benchmarks.sampler
"""

import tempfile

from tests.support.jobs import Jobs

BUDGET = 0.01
# The sampler is the one thread that the threading module doesn't know.
PROGRAM = """
    import os, sys, threading, time

    def deep(depth, work):
        return deep(depth - 1, work) if depth else work()

    def compute():
        while time.monotonic() < end:
            sum(range(1000))

    def poll():
        while time.monotonic() < end:
            time.sleep(0.01)

    def sampler_cpu():
        known = {str(thread.native_id) for thread in threading.enumerate()}
        (sampler,) = set(os.listdir("/proc/self/task")) - known
        with open(f"/proc/self/task/{sampler}/schedstat") as file:
            return int(file.read().split()[0]) / 1e9

    start = time.monotonic()
    end = start + 15
    threads = [threading.Thread(target=deep, args=(50, globals()[sys.argv[1]])) for _ in range(int(sys.argv[2]))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(0.1)
    print(sampler_cpu() / (time.monotonic() - start))
"""


def main():
    shares = []
    for work, threads in (("compute", 1), ("compute", 4), ("poll", 1), ("poll", 100)):
        with tempfile.TemporaryDirectory() as folder:
            shares.append(float(Jobs(folder).run(PROGRAM, work, threads, JOBTRACE_SAMPLE=1).stdout))
        print(f"{threads:3} threads that {work}: {shares[-1]:.2%} of a CPU", flush=True)
    raise SystemExit(max(shares) >= BUDGET)


if __name__ == "__main__":
    main()
