import json
import random
from pathlib import Path

rng = random.Random(20)
words = ["sign", "hidden", "ticket", "machine", "broken", "permit", "loading", "late", "bay", "the", "was", "my"]
Path("appeals").mkdir()
for borough in range(6):
    with open(f"appeals/{borough}.jsonl", "w") as file:
        for number in range(560):
            appeal = {"notice": f"{borough}-{number}", "statement": " ".join(rng.choices(words, k=60))}
            file.write(json.dumps(appeal) + "\n")
