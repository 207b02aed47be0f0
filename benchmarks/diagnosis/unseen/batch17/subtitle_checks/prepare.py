import random
from pathlib import Path

rng = random.Random(15)
words = ["harbour", "tonight", "we", "never", "found", "the", "letter", "again", "please", "wait", "outside"]
lines = [" ".join(rng.choices(words, k=rng.randrange(4, 16))) for _ in range(170)]
Path("episodes").mkdir()
for episode in range(6):
    with open(f"episodes/{episode}.tsv", "w") as file:
        for cue in range(25_000):
            file.write(f"{cue * 4000}\t{cue * 4000 + rng.randrange(1500, 3900)}\t{rng.choice(lines)}\n")
