import numpy as np
import pandas as pd

rng = np.random.default_rng(25)
size = 3_200_000
sales = {
    "trader": rng.integers(0, 900, size),
    "product": rng.integers(0, 120, size),
    "day": rng.integers(1, 31, size),
    "crates": rng.integers(1, 40, size),
    "price": rng.uniform(4, 30, size).round(2),
}
pd.DataFrame(sales).to_csv("sales.csv", index=False)
