"""Gaussian noise, and its robust form."""

from statistics import NormalDist
from typing import Any

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.likelihoods import GROSS_IN_NOISE, GROSS_IN_SCALE, normal_cdf, trust
from cptool.likelihoods.base import Likelihood, Numbers


def half_width(level: float) -> float:
    """Deviations from the mean to each end of a central interval."""
    return NormalDist().inv_cdf(0.5 + level / 2)


class Gaussian(Likelihood):
    kernel = "gaussian"
    conjugate = True

    def response(
        self, value: Numbers, f: tuple[Numbers, Numbers], noise: Numbers, new: bool, library: Any
    ) -> tuple[Numbers, Numbers, Numbers]:
        error, variance = value - f[0], f[1]
        share = self._share(error**2, noise, new)
        return share / noise * error, share / noise, share * (error**2 + variance)

    def _share(self, misfit: Numbers, noise: Numbers, new: bool) -> Numbers:
        return 1.0

    def std(self, score: Prediction) -> Array:
        mean, variance = score
        return np.full(mean.shape, np.nan) if variance is None else np.sqrt(variance)

    def interval(self, score: Prediction, level: float) -> tuple[Array, Array]:
        reach = half_width(level) * self.std(score)
        return score.mean - reach, score.mean + reach

    def log_density(self, value: Array, score: Prediction) -> Array | None:
        if (variance := score.variance) is None:
            return None
        return -(np.log(2 * np.pi * variance) + np.square(value - score.mean) / variance) / 2

    def cdf(self, value: Array, score: Prediction) -> Array | None:
        if score.variance is None:
            return None
        return normal_cdf((value - score.mean) / self.std(score))


class Robust(Gaussian):
    """Gaussian readings among outliers, which lose their weight. Intervals are for the former."""

    kernel = "robust"
    conjugate = False
    reach = 4.0

    def _share(self, misfit: Numbers, noise: Numbers, new: bool) -> Numbers:
        if new:
            return trust(misfit, noise)
        gross = (GROSS_IN_NOISE * noise).clip(max=GROSS_IN_SCALE * (1 + noise))
        return 1 / (1 + (misfit / gross) ** 3)
