"""Sort parking appeals by their grounds, and archive them."""

import json
import subprocess
import sys
from pathlib import Path

LOG_LEVEL = "DEBUG"


def main():
    subprocess.run([sys.executable, "triage.py", LOG_LEVEL], check=True)
    subprocess.run(["tar", "czf", "appeals.tar.gz", "appeals", "grounds.json"], check=True)
    print(sorted(json.loads(Path("grounds.json").read_text()).items()))


if __name__ == "__main__":
    main()
