import json
import random

rng = random.Random(16)
with open("titles.jsonl", "w") as file:
    for number in range(216):
        publisher = 1402 if number < 156 else 1400 + number % 12
        text = " ".join(f"w{rng.randrange(4000)}" for _ in range(3000))
        file.write(json.dumps({"isbn": f"978-{publisher}-{number:05}", "text": text}) + "\n")
