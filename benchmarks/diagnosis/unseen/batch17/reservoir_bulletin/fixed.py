"""Publish the risk that each reservoir runs short within a year."""

import json
import os
import subprocess
import sys
import urllib.request


def forecast():
    import catchments

    print(json.dumps(catchments.outlook(range(12), eager=True)))


def main():
    risks = json.loads(subprocess.check_output([sys.executable, __file__, "forecast"]))
    page = "\n".join(f"Reservoir {number}: {risk:.0%}" for number, risk in risks.items())
    urllib.request.urlopen(f"{os.environ['API_URL']}/bulletins", page.encode(), timeout=30).close()
    print(len(risks), "reservoirs", round(max(risks.values()), 3))


if __name__ == "__main__":
    forecast() if sys.argv[1:] == ["forecast"] else main()
