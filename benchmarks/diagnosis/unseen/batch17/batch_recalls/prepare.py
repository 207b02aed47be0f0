import random

rng = random.Random(3)
with open("lots.csv", "w") as file:
    for lot in range(250_000):
        file.write(f"{lot},{rng.randrange(lot // 2, lot) if lot > 2000 else ''},{rng.randrange(1, 500)}\n")
with open("notices.txt", "w") as file:
    file.writelines(f"{lot}\n" for lot in rng.sample(range(2000), 30))
