from concurrent.futures import ThreadPoolExecutor

import numpy as np
import store


def settled_weight(signal):
    smooth = np.convolve(signal, np.ones(25) / 25, mode="valid")
    return int(np.median(smooth[500:-500]))


def weigh(path):
    def one(numbered):
        lift, signal = numbered
        store.record(path.stem, lift, settled_weight(signal))

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(one, enumerate(np.load(path))))
