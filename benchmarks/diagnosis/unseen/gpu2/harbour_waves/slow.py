"""Simulate a swell crossing a basin, and report the highest water at each tide gauge."""

import cupy as cp
import numpy as np

SIDE = 4096
STEPS = 260
GAUGES = 24

advance = cp.ElementwiseKernel(
    "raw float32 now, float32 before, int32 side",
    "float32 after",
    """
    int row = i / side, col = i % side;
    if (row == 0 || col == 0 || row == side - 1 || col == side - 1) {
        after = 0.0f;
    } else {
        float around = now[i - 1] + now[i + 1] + now[i - side] + now[i + side];
        after = 2.0f * now[i] - before + 0.4f * (around - 4.0f * now[i]);
    }
    """,
    "wave_step",
)


def initial_swell():
    axis = np.arange(SIDE, dtype=np.float32) - SIDE // 2
    profile = np.exp(-np.minimum((axis / 20) ** 2, 30))
    return np.outer(profile, profile).ravel()


def place_gauges():
    rng = np.random.default_rng(0)
    rows, cols = SIDE // 2 + rng.integers(-100, 100, (2, GAUGES))
    return rows * SIDE + cols


def read_gauges(height, gauges):
    return cp.asnumpy(height)[gauges]


def simulate(gauges):
    now = cp.asarray(initial_swell())
    before = now.copy()
    readings = []
    for _ in range(STEPS):
        before, now = now, advance(now, before, np.int32(SIDE))
        readings.append(read_gauges(now, gauges))
    return np.stack(readings)


def main():
    readings = simulate(place_gauges())
    for gauge, series in enumerate(readings.T):
        print(f"gauge {gauge}: peak {series.max():.3f} m at step {series.argmax()}")


if __name__ == "__main__":
    main()
