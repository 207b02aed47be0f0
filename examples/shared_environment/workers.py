"""Starts workers that import a package from a given folder: a pilot first, then all the others at once.

Usage: python workers.py FOLDER COUNT
"""

import subprocess
import sys

WORKER = "import sys; sys.path.insert(0, sys.argv[1]); import toolkit"

if __name__ == "__main__":
    folder, count = sys.argv[1], int(sys.argv[2])
    for wave in (1, count - 1):
        workers = [subprocess.Popen([sys.executable, "-c", WORKER, folder]) for _ in range(wave)]
        codes = [worker.wait() for worker in workers]
        if any(codes):
            sys.exit("a worker failed")
