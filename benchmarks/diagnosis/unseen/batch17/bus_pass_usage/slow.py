"""Load the month's free bus journeys, and claim their fares back."""

import os

import fares
import psycopg
import requests
import taps


def main():
    url = os.environ["API_URL"]
    with requests.Session() as http, psycopg.connect(os.environ["DATABASE_URL"]) as db:
        routes = http.get(f"{url}/routes", timeout=30).json()["items"]
        cents = {route["id"]: 150 + round(route["value"]) for route in routes}
        with db.cursor().copy("COPY journeys FROM STDIN") as copy:
            for journey in fares.priced(taps.eligible(taps.read("taps.jsonl.gz")), cents):
                copy.write_row(journey)
        claims = db.execute("SELECT route, count(*), sum(cents) FROM journeys GROUP BY 1").fetchall()
        http.post(f"{url}/claims", json=claims, timeout=30).raise_for_status()
    print(len(claims), "routes", sum(claim[2] for claim in claims), "cents")


if __name__ == "__main__":
    main()
