"""Yes/no values: a reading is 1 if its score, with noise of variance 1, is above zero."""

import math
from typing import Any

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.likelihoods import normal_cdf
from cptool.likelihoods.base import Likelihood, Numbers
from cptool.likelihoods.gaussian import half_width


class Probit(Likelihood):
    kernel = "binary"
    link = "probit"
    fixed_noise = 1.0
    values = "the values 0 and 1 only"

    def takes(self, value: Numbers) -> Numbers:
        return (value == 0) | (value == 1)

    def response(
        self, value: Numbers, f: tuple[Numbers, Numbers], noise: Numbers, new: bool, library: Any
    ) -> tuple[Numbers, Numbers, Numbers]:
        margin = (2 * value - 1) * f[0]
        ratio = math.sqrt(2 / math.pi) / library.special.erfcx(
            -margin / math.sqrt(2)
        )  # pdf over cdf
        return (2 * value - 1) * ratio, ratio * (margin + ratio), 0 * margin

    def mean(self, score: Prediction) -> Array:
        deviation = 1.0 if score.variance is None else np.sqrt(score.variance)
        return normal_cdf(score.mean / deviation).clip(1e-12, 1 - 1e-12)

    def std(self, score: Prediction) -> Array:
        chance = self.mean(score)
        return np.sqrt(chance * (1 - chance))

    def interval(self, score: Prediction, level: float) -> tuple[Array, Array]:
        chance, reach = self.mean(score), half_width(level) * self.std(score)
        return (chance - reach).clip(0, 1), (chance + reach).clip(0, 1)

    def log_density(self, value: Array, score: Prediction) -> Array:
        chance = self.mean(score)
        return np.log(np.where(value == 1, chance, 1 - chance))
