"""Hand the substations' readings over to the grid operator."""

import os
import subprocess
import sys
import urllib.request
from pathlib import Path

LEVEL = "9e"


def main():
    name, digest = subprocess.check_output([sys.executable, "export.py", LEVEL], text=True).split()
    request = urllib.request.Request(f"{os.environ['API_URL']}/handover/{digest}", Path(name).read_bytes())
    with urllib.request.urlopen(request, timeout=30) as reply:
        print("handed over:", reply.status)
    Path(name).unlink()


if __name__ == "__main__":
    main()
