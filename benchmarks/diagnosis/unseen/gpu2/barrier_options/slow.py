"""Price a book of knock-out call options by Monte Carlo under stochastic volatility."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

PATHS = 16_000_000
DAYS = 252
RATE = 0.03
SPOT = 100.0
BOOK = [(strike, barrier) for strike in (90.0, 100.0, 110.0) for barrier in (125.0, 140.0, 160.0)]


def one_day(state, key):
    log_price, variance, highest = state
    first, second = jax.random.normal(key, (2, PATHS))
    spread = jnp.sqrt(variance / DAYS)
    log_price += (RATE - variance / 2) / DAYS + spread * first
    variance += 2 * (0.04 - variance) / DAYS + 0.3 * spread * (0.8 * second - 0.6 * first)
    return (log_price, jnp.maximum(variance, 0), jnp.maximum(highest, log_price)), None


@jax.jit
def price_book(strikes, barriers, seed):
    zeros = jnp.zeros(PATHS, jnp.float32)
    keys = jax.random.split(jax.random.key(seed), DAYS)
    (log_price, _, highest), _ = jax.lax.scan(one_day, (zeros, zeros + 0.04, zeros), keys)
    payoff = jnp.maximum(SPOT * jnp.exp(log_price) - strikes[:, None], 0)
    alive = SPOT * jnp.exp(highest) < barriers[:, None]
    return jnp.exp(-RATE) * (payoff * alive).mean(axis=1)


def main():
    strikes, barriers = np.array(BOOK, dtype=np.float32).T
    pending = [price_book(strikes, barriers, seed) for seed in range(8)]
    prices = np.stack(jax.device_get(pending))
    errors = prices.std(axis=0, ddof=1) / len(prices) ** 0.5
    for (strike, barrier), price, error in zip(BOOK, prices.mean(axis=0), errors, strict=True):
        print(f"strike {strike:.0f}, barrier {barrier:.0f}: {price:.4f} +/- {error:.4f}")


if __name__ == "__main__":
    main()
