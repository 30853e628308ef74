"""Made-up series on a grid."""

import numpy as np

from cptool.entries import Entries

HOUR = 3600


def traffic(series=8, days=28, noise=0.1, seed=0):
    """Hourly readings and their signal: two peaks on weekdays, one at weekends, and weather."""
    rng, hour = np.random.default_rng(seed), np.arange(24 * days)
    morning, noon, evening = (np.exp(-np.square(hour % 24 - peak) / 6) for peak in (8, 13, 18))
    weekend = hour // 24 % 7 >= 5
    weather = np.convolve(rng.normal(size=len(hour)), 0.8 ** np.arange(30))[: len(hour)]
    parts = np.array([morning * ~weekend, evening * ~weekend, noon * weekend, weather / 20])
    signal = rng.uniform(1, 3, (series, 4)) @ parts + rng.normal(size=(series, 1))
    return signal + noise * rng.normal(size=signal.shape), signal


def entries_of(grid, step=1.0):
    """In time order, without the NaNs."""
    time, series = np.nonzero(np.isfinite(grid).T)
    return Entries(index=series[:, None], time=time * step, value=grid[series, time])
