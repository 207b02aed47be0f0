import json
import random
from pathlib import Path

rng = random.Random(9)
Path("claims").mkdir()
for region in range(2):
    claims = [
        {
            "holding": region * 100 + n % 75,
            "outline": [[rng.randrange(900), rng.randrange(900)] for _ in range(400)],
        }
        for n in range(600)
    ]
    Path(f"claims/region-{region}.json").write_text(json.dumps(claims))
