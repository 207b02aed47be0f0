"""Find every lot of food that was made from a recalled one, and pack the notices."""

import json
import subprocess
import sys
from pathlib import Path

SETTINGS = {"release_memory": True}


def main():
    Path("recalls").mkdir()
    subprocess.run([sys.executable, "genealogy.py", json.dumps(SETTINGS)], check=True)
    kilos = sum(row["kilos"] for path in Path("recalls").iterdir() for row in json.loads(path.read_text()))
    subprocess.run(["tar", "czf", "recalls.tar.gz", "recalls"], check=True)
    print(kilos, "kg recalled")


if __name__ == "__main__":
    main()
