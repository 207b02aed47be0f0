import random

rng = random.Random(12)
streets = [f"{rng.randrange(1, 200)} street{n} road" for n in range(90_000)]
with open("gazetteer.csv", "w") as file:
    file.writelines(f"{street},{n},ward-{n % 70}\n" for n, street in enumerate(streets))
with open("addresses.txt", "w") as file:
    for _ in range(120_000):
        file.write(rng.choice(streets).title().replace("Road", rng.choice(["Rd.", "Road", "Lane"])) + "\n")
