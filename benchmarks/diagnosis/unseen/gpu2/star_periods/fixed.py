"""Find the pulsation period of each variable star in a survey field."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

STARS = 20
FREQUENCIES = np.linspace(0.05, 4.0, 20_000, dtype=np.float32)


def observe(rng, visits):
    days = np.sort(rng.uniform(0, 300, visits))
    period = rng.uniform(0.4, 12)
    error = rng.uniform(0.05, 0.2, visits)
    flux = np.sin(2 * np.pi * days / period) + error * rng.standard_normal(visits)
    return period, np.stack([days, flux, error**-2]).astype(np.float32)


@jax.jit
def strongest_frequency(curve, frequencies):
    days, flux, weight = curve
    weight = weight / weight.sum()
    flux = flux - (weight * flux).sum()
    phase = 2 * jnp.pi * frequencies[:, None] * days
    shift = jnp.arctan2((weight * jnp.sin(2 * phase)).sum(1), (weight * jnp.cos(2 * phase)).sum(1))
    cos = jnp.cos(phase - shift[:, None] / 2)
    sin = jnp.sin(phase - shift[:, None] / 2)
    power = (weight * flux * cos).sum(1) ** 2 / (weight * cos**2).sum(1)
    power += (weight * flux * sin).sum(1) ** 2 / (weight * sin**2).sum(1)
    return frequencies[power.argmax()]


def find_periods(curves):
    frequencies = jnp.asarray(FREQUENCIES)
    longest = max(curve.shape[1] for curve in curves)
    periods = []
    for curve in curves:
        padded = np.pad(curve, ((0, 0), (0, longest - curve.shape[1])))
        best = strongest_frequency(padded, frequencies)
        periods.append(1 / float(best))
    return np.array(periods)


def main():
    rng = np.random.default_rng(0)
    visits = rng.choice(np.arange(300, 1000), STARS, replace=False)
    truth, curves = zip(*(observe(rng, count) for count in visits), strict=True)
    periods = find_periods(curves)
    print(f"recovered {np.isclose(periods, truth, rtol=0.01).sum()} of {STARS} periods")


if __name__ == "__main__":
    main()
