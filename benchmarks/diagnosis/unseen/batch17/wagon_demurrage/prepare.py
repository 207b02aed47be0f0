import random
from datetime import datetime, timedelta
from pathlib import Path

rng = random.Random(1)
Path("yards").mkdir()
for yard in range(8):
    with open(f"yards/yard-{yard}.csv", "w") as file:
        file.write("wagon,keeper,placed,released\n")
        for _ in range(13_000):
            placed = datetime(2025, 1, 1) + timedelta(seconds=rng.randrange(30_000_000))
            released = placed + timedelta(minutes=rng.randrange(60, 9000))
            file.write(f"w{rng.randrange(9000)},k{rng.randrange(300)},{placed.isoformat()},{released.isoformat()}\n")
