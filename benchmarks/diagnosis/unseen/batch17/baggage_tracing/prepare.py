import random

rng = random.Random(10)
with open("scans.csv", "w") as file:
    for bag in range(110_000):
        for point in ("checkin", "sorter", "loaded", "belt"):
            if point != "belt" or bag % 1100:
                file.write(f"{bag},{point},{rng.randrange(86400)}\n")
