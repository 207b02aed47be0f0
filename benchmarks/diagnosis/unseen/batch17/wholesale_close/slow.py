"""Close the wholesale market's month: work out the traders' dues, file the lines, and post the totals."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from stages import stage


@stage
def compute():
    subprocess.run([sys.executable, "accounts.py"], check=True)


@stage
def archive():
    Path("shared", "lines.csv.gz").write_bytes(subprocess.check_output("gzip -c lines.csv", shell=True))


@stage
def post():
    requests.post(f"{os.environ['API_URL']}/ledger", Path("dues.json").read_bytes(), timeout=30).raise_for_status()


def main():
    compute()
    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(archive), pool.submit(post)]:
            future.result()
    print("month closed")


if __name__ == "__main__":
    main()
