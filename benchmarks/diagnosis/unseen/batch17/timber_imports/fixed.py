"""File the quarter's return of imported timber."""

import os

import enrich
import requests
import tallies
from species import Register


def main():
    url = os.environ["API_URL"]
    with requests.Session() as http:
        register = Register(http, url, remember=1024)
        parcels = tallies.parcels(tallies.logs("lines.csv"))
        lines = list(enrich.levied(enrich.described(parcels, register)))
        http.post(f"{url}/returns", json=lines, timeout=30).raise_for_status()
    print(len(lines), "parcels", round(sum(line["levy"] for line in lines)))


if __name__ == "__main__":
    main()
