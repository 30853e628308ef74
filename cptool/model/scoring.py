"""Scores on test rows, in the user's units and in flat memory."""

import numpy as np

from cptool import metrics
from cptool.entries import Array, Prediction
from cptool.model.units import Forecast, logarithm

Scores = dict[str, float | None]


class Scorer:
    """Adds up `metrics.SCORES` over any number of blocks of test entries."""

    def __init__(self) -> None:
        self.count = 0
        self._sums: dict[str, float] = {}
        self._yes_no: list[tuple[Array, Array]] | None = []  # the AUC cannot be summed

    def add(self, value: Array, forecast: Forecast) -> None:
        if not len(value):
            return
        scores = metrics.score(value, Prediction(forecast.mean, None), forecast.binary)
        means = {"rmse": (scores["rmse"] or 0) ** 2, "mae": scores["mae"], "nll": scores["nll"]}
        for name, mean in (means | _interval_scores(value, forecast)).items():
            if mean is not None:
                self._sums[name] = self._sums.get(name, 0) + mean * len(value)
        self.count += len(value)
        if self._yes_no is not None and metrics.is_yes_no(value):
            self._yes_no.append((value == 1, forecast.mean))
        else:
            self._yes_no = None

    def scores(self) -> Scores:
        scores: Scores = dict.fromkeys(metrics.SCORES)
        if self.count:
            scores |= {name: total / self.count for name, total in self._sums.items()}
            scores["rmse"] = (self._sums["rmse"] / self.count) ** 0.5
        if self._yes_no:
            scores["auc"] = metrics.auc(*map(np.concatenate, zip(*self._yes_no, strict=True)))
        return scores


def _interval_scores(value: Array, forecast: Forecast) -> Scores:
    mean, variance = forecast.linked
    if variance is None or forecast.binary:
        return {}
    linked = logarithm(value) if forecast.log else value
    jacobian = float(linked.mean()) if forecast.log else 0
    return {
        "nll": metrics.gaussian_nll(linked, mean, variance) + jacobian,
        "coverage90": metrics.coverage(linked, mean, variance),
    }
