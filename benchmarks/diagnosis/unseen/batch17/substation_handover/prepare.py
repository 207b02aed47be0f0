from pathlib import Path

import numpy as np

rng = np.random.default_rng(13)
Path("loggers").mkdir()
for station in range(4):
    np.save(f"loggers/station-{station}.npy", rng.normal([230, 40, 50], [2, 6, 0.03], (24_000, 3)))
