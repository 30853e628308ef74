"""From a latent value to the probability of a yes."""

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.probit import normal_cdf_kernel


def probability(mean: Array, variance: Array) -> Prediction:
    """The chance that Normal(mean, variance), plus noise of variance 1, is positive."""
    chance = np.array(mean / np.sqrt(1 + variance), np.float64, order="C")
    normal_cdf_kernel()(chance.reshape(-1))
    chance = chance.clip(1e-12, 1 - 1e-12)
    return Prediction(chance, chance * (1 - chance))
