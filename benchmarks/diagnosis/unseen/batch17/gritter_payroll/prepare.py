import numpy as np
import pandas as pd

rng = np.random.default_rng(17)
size = 300_000
shifts = pd.DataFrame({"driver": rng.integers(0, 5000, size), "start": rng.integers(0, 24, size)})
shifts.assign(hours=rng.uniform(2, 9, size).round(2)).to_csv("shifts.csv", index=False)
