import numpy as np
import pandas as pd


def fit_plate(path):
    wells = pd.read_csv(path)
    return [
        (compound, float(np.polyfit(np.log2(series["dose"]), series["signal"], 1)[0]))
        for compound, series in wells.groupby("compound")
    ]
