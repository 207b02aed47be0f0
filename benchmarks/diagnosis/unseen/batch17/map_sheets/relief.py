import zlib

import numpy as np


def shade(seed):
    rng = np.random.default_rng(seed)
    heights = rng.normal(size=(1400, 1400)).cumsum(axis=0).cumsum(axis=1)
    north, east = np.gradient(heights, 30)
    light = np.cos(np.arctan(np.hypot(north, east))) * (1 + 0.3 * np.cos(np.arctan2(north, east) - 2.4))
    return zlib.compress((light * 190).astype(np.uint8).tobytes())
