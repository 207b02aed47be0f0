from pathlib import Path

import numpy as np

rng = np.random.default_rng(21)
Path("echoes").mkdir()
for plate in range(24):
    np.save(f"echoes/plate-{plate:02}.npy", rng.integers(-900, 900, (4800, 2048), dtype=np.int16))
