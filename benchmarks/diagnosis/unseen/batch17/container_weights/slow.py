"""Work out each container's weight from the cranes' load cells."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cranes
import store


def main():
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(cranes.weigh, sorted(Path("lifts").iterdir())))
    count, kilos = store.summary()
    print(count, "containers", kilos, "kg")


if __name__ == "__main__":
    main()
