"""Metrics that judge each reading's forecast by itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cptool.entries import Array
from cptool.likelihoods.forecast import Forecast


@dataclass(kw_only=True)
class Measure:
    """What metrics of readings and of lists share. Without an `ideal` value, lower is better."""

    label: str
    ideal: float | None = None

    def loss(self, score: Any) -> Any:
        """Lower is better, whatever the metric."""
        return score if self.ideal is None else abs(score - self.ideal)


class Metric(Measure, ABC):
    """Measured block by block, so that a test set need not fit in memory."""

    @abstractmethod
    def gather(self, value: Array, forecast: Forecast) -> Any:
        """What it keeps of one block, or None if it does not apply."""

    @abstractmethod
    def combine(self, gathered: list[Any]) -> float | None: ...


@dataclass
class Average(Metric):
    """The mean of a term for each reading, to some power."""

    terms: Callable[[Array, Forecast], Array | None]
    power: float = 1

    def gather(self, value: Array, forecast: Forecast) -> tuple[float, int] | None:
        terms = self.terms(value, forecast)
        return None if terms is None else (float(terms.sum()), len(terms))

    def combine(self, gathered: list[Any]) -> float | None:
        total, count = map(sum, zip(*gathered, strict=True))
        return float((total / count) ** self.power) if count else None


def negative_log_density(value: Array, forecast: Forecast) -> Array | None:
    log_density = forecast.log_density(value)
    return None if log_density is None else -log_density


def percent_error(value: Array, forecast: Forecast) -> Array | None:
    """Only for amounts: near a value of 0 it would say nothing."""
    return 100 * abs(forecast.mean / value - 1) if (value > 0).all() else None


class AUC(Metric):
    """The chance that a yes outranks a no, where the values are 0 and 1 and both occur."""

    def gather(self, value: Array, forecast: Forecast) -> tuple[Array, Array] | None:
        yes, no = value == 1, value == 0
        return (forecast.mean[yes], forecast.mean[no]) if (yes | no).all() else None

    def combine(self, gathered: list[Any]) -> float | None:
        yes, no = (np.sort(np.concatenate(means)) for means in zip(*gathered, strict=True))
        beaten = np.searchsorted(no, yes, "left") + np.searchsorted(no, yes, "right")
        return float(beaten.mean() / (2 * len(no))) if len(yes) and len(no) else None


def rmse(value: Array, mean: Array) -> float:
    return float(np.sqrt(np.mean(np.square(value - mean))))
