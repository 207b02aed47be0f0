import random

rng = random.Random(11)
with open("issues.csv", "w") as file:
    for day in range(12):
        for patient in range(15_000):
            file.write(f"{patient},{day * 28 + rng.randrange(3)},{28 if patient % 100 == 0 else 84}\n")
