import functools
import logging

import numpy as np

log = logging.getLogger("signals")


def logged(function):
    @functools.wraps(function)
    def wrapper(path):
        result = function(path)
        log.info("%s: %s done", path.name, function.__name__)
        return result

    return wrapper


@functools.cache
def passband(size):
    return np.exp(-(((np.fft.rfftfreq(size) - 0.2) / 0.05) ** 2))


def thickness(block):
    spectrum = np.fft.rfft(block * np.hanning(block.shape[1])) * passband(block.shape[1])
    echo = np.fft.irfft(np.abs(spectrum) ** 2)
    return echo[:, 40:400].argmax(axis=1) * 0.05 + 2, np.median(np.abs(echo), axis=1)


@logged
def measure(path):
    parts = [thickness(block) for block in np.array_split(np.load(path), 60)]
    millimetres, noise = (np.concatenate(column) for column in zip(*parts, strict=True))
    return path.stem, float(np.percentile(millimetres, 5)), float(noise.mean())
