"""What tracing costs a loop on a GPU. Needs an NVIDIA card, and PyTorch beside jobtrace.

Usage: python -m benchmarks.gpu [ROUNDS]

Each job times its own loop, so that the imports, which take longer, are left out.
"""

import statistics
import sys
import tempfile

from tests.support.jobs import Jobs

JOB = """
    import sys, time, torch
    width, steps = map(int, sys.argv[1:])
    layer, batch = torch.nn.Linear(width, width).cuda(), torch.ones(width, width, device="cuda")
    def train(steps):
        began = time.perf_counter()
        for _ in range(steps):
            layer(batch).square().mean().backward()
        torch.cuda.synchronize()
        return time.perf_counter() - began
    train(steps // 10)
    print(train(steps))
"""
LOOPS = {"tiny kernels": (16, 5000), "large kernels": (4096, 300)}
VARIANTS = {"untraced": None, "untraced again": None, "traced": 1}


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 5
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(folder)
        for loop, sizes in LOOPS.items():
            runs = [
                {name: float(jobs.run(JOB, *sizes, JOBTRACE=on).stdout) for name, on in VARIANTS.items()}
                for _ in range(rounds)
            ]
            print(f"{loop}, {runs[0]['untraced']:.1f} s untraced")
            for name in list(VARIANTS)[1:]:
                ratios = [run[name] / run["untraced"] for run in runs]
                print(f"  {name:15} {statistics.median(ratios):.3f}x, from {min(ratios):.3f} to {max(ratios):.3f}")


if __name__ == "__main__":
    main()
