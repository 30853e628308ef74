"""The distribution of new readings, in the user's units."""

from dataclasses import dataclass, replace
from typing import Any, Self

from cptool.entries import Array, Prediction
from cptool.errors import CptoolError
from cptool.likelihoods.base import Likelihood
from cptool.likelihoods.transforms import Transform


@dataclass
class Forecast:
    """`score` is in the units of the transformed values."""

    score: Prediction
    likelihood: Likelihood
    transform: Transform

    def __getitem__(self, rows: Any) -> Self:
        mean, variance = self.score
        return replace(
            self, score=Prediction(mean[rows], None if variance is None else variance[rows])
        )

    @property
    def mean(self) -> Array:
        return self.transform.back(self.likelihood.mean(self.score))

    @property
    def std(self) -> Array:
        """NaN for a method that gives point estimates."""
        return self.transform.std(self.score.mean, self.likelihood.std(self.score))

    def bounds(self, level: float) -> tuple[Array, Array]:
        """The central interval that holds a new reading with probability `level`."""
        lower, upper = self.likelihood.interval(self.score, check_level(level))
        return self.transform.back(lower), self.transform.back(upper)

    def columns(self, level: float) -> dict[str, Array]:
        lower, upper = self.bounds(level)
        return {"mean": self.mean, "std": self.std, "lower": lower, "upper": upper}

    def log_density(self, value: Array) -> Array | None:
        found = self.likelihood.log_density(self.transform.forward(value), self.score)
        return None if found is None else found + self.transform.log_slope(value)

    def covers(self, value: Array, level: float) -> Array | None:
        """Whether each reading is inside its interval, where intervals can be judged."""
        below = self.likelihood.cdf(self.transform.forward(value), self.score)
        return None if below is None else abs(below - 0.5) <= level / 2


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise CptoolError(f"the level must lie between 0 and 1, such as 0.9, not {level:g}")
    return level
