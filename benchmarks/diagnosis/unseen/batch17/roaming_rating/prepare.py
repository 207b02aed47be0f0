import gzip
import json
import random

rng = random.Random(2)
plans = {
    f"plan-{n}": {"zones": {str(z): {"voice": rng.randrange(5, 90), "data": rng.randrange(1, 30)} for z in range(12)}}
    for n in range(15)
}
with open("plans.json", "w") as file:
    json.dump(plans, file)
with gzip.open("usage.jsonl.gz", "wt", compresslevel=1) as file:
    for n in range(190_000):
        record = {
            "id": n - (n % 97 == 0),
            "line": rng.randrange(4000),
            "plan": f"plan-{rng.randrange(15)}",
            "zone": str(rng.randrange(12)),
            "kind": rng.choice(["voice", "data"]),
            "units": rng.randrange(200),
        }
        file.write(json.dumps(record) + "\n")
