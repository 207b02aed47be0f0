import numpy as np
import pandas as pd

rng = np.random.default_rng(8)
size = 400_000
trips = pd.DataFrame({"van": rng.integers(0, 96, size), "km": rng.gamma(3, 12, size).round(1)})
trips.to_csv("trips.csv", index=False)
