import gzip
import random

rng = random.Random(18)
with gzip.open("mandates.csv.gz", "wt") as file:
    file.write("account,cents\n")
    for number in range(40_000):
        body = f"{rng.randrange(10**18):018}"
        check = 98 - int(body + "131400") % 97 + (number % 50 == 0)
        file.write(f"de{check:02} {body},{rng.randrange(100, 90000)}\n")
