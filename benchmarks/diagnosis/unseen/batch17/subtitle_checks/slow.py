"""Check a series' subtitles against the broadcaster's rules."""

import collections
import json
import subprocess
import sys
from pathlib import Path

import cues
import layout


def check():
    counts = collections.Counter()
    for path in sorted(Path("episodes").iterdir()):
        counts.update(fault for _, fault in cues.faults(layout.laid_out(cues.read(path))))
    print(json.dumps(counts))


def main():
    report = subprocess.check_output([sys.executable, __file__, "check"], text=True)
    Path("shared", "faults.json").write_text(report)
    print(sum(json.loads(report).values()), "faults")


if __name__ == "__main__":
    check() if sys.argv[1:] == ["check"] else main()
