"""The distribution of new readings, in the user's units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cptool.entries import Array, Prediction
from cptool.errors import CptoolError
from cptool.likelihoods.base import Likelihood
from cptool.likelihoods.gaussian import half_width
from cptool.likelihoods.limits import Limits
from cptool.likelihoods.residuals import Groups, Residuals
from cptool.likelihoods.transforms import NORMAL_MOMENTS, Moments, Transform

_NEAR_ZERO = 0.1  # of the upper bound: a lower one this small would leave out the zeros by a hair
AS_GIVEN = (0.0, 1.0)
"""The centre and scale of values that have no variable."""


@dataclass
class Forecast:
    """`score` is in the units of the transformed values.

    Readings fall around it as `residuals` do, or else as `likelihood` says. `units` has the centre
    and the scale of each row's variable. Where a row stands for many cells, the share `between` of
    its variance is theirs among each other, and is taken as Gaussian.
    """

    score: Prediction
    likelihood: Likelihood
    transform: Transform
    limits: Limits | None = None
    residuals: Residuals | None = None
    units: tuple[Any, Any] = AS_GIVEN
    between: Array | None = None

    def __getitem__(self, rows: Any) -> Self:
        mean, variance = self.score

        def pick(part: Any) -> Array:
            return np.broadcast_to(part, mean.shape)[rows]

        return replace(
            self,
            score=Prediction(mean[rows], None if variance is None else variance[rows]),
            limits=self.limits and Limits(*map(pick, self.limits)),
            units=(pick(self.units[0]), pick(self.units[1])),
            between=None if self.between is None else pick(self.between),
        )

    @cached_property
    def _groups(self) -> Groups | None:
        return None if self.residuals is None else self.residuals.groups()

    @property
    def _level(self) -> Array:
        centre, scale = self.units
        return self.score.mean if self.units is AS_GIVEN else (self.score.mean - centre) / scale

    def _mixed(self, of_residuals: Array, of_gaussian: Any) -> Array:
        if self.between is None:
            return of_residuals
        mixed: Array = of_residuals + self.between * (of_gaussian - of_residuals)
        return mixed

    @cached_property
    def free_mean(self) -> Array:
        """The mean before the limits."""
        mean = self.likelihood.mean(self.score)
        if not self.transform.averages:
            return self.transform.back(mean)
        std = self.likelihood.std(self.score)
        moments: Moments = NORMAL_MOMENTS
        if self._groups:  # doubt about a node has no such tail as the readings have
            typical, *own = self._groups.moments(self._level, self.transform.degree)
            between = 0 if self.between is None else self.between * std**2
            std = np.minimum(std, np.sqrt((self.units[1] * typical) ** 2 + between))
            moments = [*map(self._mixed, own, moments)]
        found: Array = self.transform.mean(mean, std, moments)
        return found

    @property
    def mean(self) -> Array:
        return self.limits.mean(self.free_mean) if self.limits else self.free_mean

    @property
    def std(self) -> Array:
        """NaN for a method that gives point estimates."""
        mean, variance = self.score
        if self._groups and variance is not None:
            variance = variance * self._mixed(self._groups.mean_square(self._level), 1)
        return self.transform.std(mean, self.likelihood.std(Prediction(mean, variance)))

    def score_bounds(self, level: float) -> tuple[Array, Array]:
        """`bounds` before the transform is undone, and before the limits."""
        if not self._groups:
            return self.likelihood.interval(self.score, check_level(level))
        lower, upper = self._groups.ends(self._level, check_level(level))
        (mean, _), std, reach = self.score, self.likelihood.std(self.score), half_width(level)
        return mean + std * self._mixed(lower, -reach), mean + std * self._mixed(upper, reach)

    def bounds(self, level: float) -> tuple[Array, Array]:
        """The central interval that holds a new reading with probability `level`."""
        lower, upper = self.score_bounds(level)
        if self.limits and np.any(self.limits.zeros):
            near = (self.limits.zeros > 0) & (lower < _NEAR_ZERO * upper)
            lower = np.where(near, 0, lower)
        lower, upper = self.transform.back(lower), self.transform.back(upper)
        return self.limits.bounds(lower, upper) if self.limits else (lower, upper)

    def columns(self, level: float) -> dict[str, Array]:
        lower, upper = self.bounds(level)
        return {"mean": self.mean, "std": self.std, "lower": lower, "upper": upper}

    def log_density(self, value: Array) -> Array | None:
        """Where the transform has no slope, as at a root's zero, that of all scores up to there."""
        transformed, slope = self.transform.forward(value), self.transform.log_slope(value)
        if (found := self.likelihood.log_density(transformed, self.score)) is None:
            return None
        if (
            np.isinf(slope).any()
            and (below := self.likelihood.cdf(transformed, self.score)) is not None
        ):
            return np.where(np.isinf(slope), np.log(below.clip(1e-300)), found + slope)
        return found + slope

    def covers(self, value: Array, level: float) -> Array | None:
        """Whether each reading is inside its interval, where intervals can be judged."""
        if self.score.variance is None or self.likelihood.link:
            return None
        lower, upper = self.bounds(level)
        return (lower <= value) & (value <= upper)


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise CptoolError(f"the level must lie between 0 and 1, such as 0.9, not {level:g}")
    return level
