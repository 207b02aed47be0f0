import random

rng = random.Random(7)
with open("lines.csv", "w") as file:
    file.write("port,species,length,girth\n")
    for port in range(14):
        for species in range(40):
            for _ in range(350):
                file.write(f"port-{port:02},{species},{rng.uniform(2, 9):.2f},{rng.uniform(0.5, 3):.2f}\n")
