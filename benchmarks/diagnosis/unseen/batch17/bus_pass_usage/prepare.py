import gzip
import json
import os
import random

import psycopg2

rng = random.Random(23)
with gzip.open("taps.jsonl.gz", "wt", compresslevel=1) as file:
    for _ in range(450_000):
        tap = {
            "card": f"{rng.randrange(60_000):08x}",
            "route": rng.randrange(200),
            "at": f"2025-03-{rng.randrange(1, 29):02}T{rng.randrange(5, 24):02}:{rng.randrange(60):02}:00",
        }
        file.write(json.dumps(tap) + "\n")
with psycopg2.connect(os.environ["DATABASE_URL"]) as db, db.cursor() as cursor:
    cursor.execute("CREATE TABLE journeys (holder text, route int, day date, cents int)")
