from pathlib import Path

import numpy as np

rng = np.random.default_rng(14)
Path("plates").mkdir()
for plate in range(24):
    with open(f"plates/plate-{plate:02}.csv", "w") as file:
        file.write("compound,dose,signal\n")
        for compound in range(32):
            for dose in range(1, 13):
                file.write(f"c{plate}-{compound},{2**dose},{100 - dose * compound / 5 + rng.normal():.2f}\n")
