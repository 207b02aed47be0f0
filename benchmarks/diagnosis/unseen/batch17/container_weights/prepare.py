import os
from pathlib import Path

import numpy as np
import psycopg2

rng = np.random.default_rng(5)
Path("lifts").mkdir()
for crane in range(4):
    np.save(f"lifts/crane-{crane}.npy", rng.normal(rng.uniform(4000, 30000, (260, 1)), 90, (260, 6000)))
with psycopg2.connect(os.environ["DATABASE_URL"]) as db, db.cursor() as cursor:
    cursor.execute("CREATE TABLE weights (crane text, lift int, kilos int, PRIMARY KEY (crane, lift))")
