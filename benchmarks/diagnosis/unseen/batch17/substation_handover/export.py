import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import bundles
import numpy as np


def lines(path):
    readings = np.load(path)
    sound = readings[np.abs(readings[:, 2] - 50) < 0.1]
    return "".join(
        f"{path.stem},{second},{volts:.1f},{amps:.1f},{hertz:.2f},OK\n"
        for second, (volts, amps, hertz) in enumerate(sound.tolist())
    )


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool, open("handover.csv", "w") as file:
        file.writelines(pool.map(lines, sorted(Path("loggers").iterdir())))
    print(*bundles.seal("handover.csv", sys.argv[1]))
