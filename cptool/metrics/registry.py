"""Every metric by name. A line here adds it to the commands' reports and to `bench`."""

from typing import Any

from cptool.entries import Array
from cptool.likelihoods.forecast import Forecast
from cptool.metrics.pointwise import (
    AUC,
    Average,
    Measure,
    Metric,
    negative_log_density,
    percent_error,
)
from cptool.metrics.ranking import ListMetric, ndcg, recall

METRICS: dict[str, Metric] = {
    "rmse": Average(lambda value, forecast: (value - forecast.mean) ** 2, power=0.5, label="RMSE"),
    "mae": Average(lambda value, forecast: abs(value - forecast.mean), label="MAE"),
    "nll": Average(negative_log_density, label="NLL"),
    "coverage90": Average(
        lambda value, forecast: forecast.covers(value, 0.9), label="90% coverage", ideal=0.9
    ),
    "auc": AUC(label="AUC", ideal=1),
    "mape": Average(percent_error, label="MAPE (%)"),
}
RANKING_METRICS = {
    "ndcg10": ListMetric(ndcg, 10, label="NDCG@10", ideal=1),
    "recall20": ListMetric(recall, 20, label="Recall@20", ideal=1),
}
ALL_METRICS: dict[str, Measure] = {**METRICS, **RANKING_METRICS}

Scores = dict[str, float | None]
"""None for a metric that does not apply."""


class Scorer:
    """Measures every metric over any number of blocks of test entries."""

    def __init__(self) -> None:
        self.count = 0
        self._gathered: dict[str, list[Any]] = {name: [] for name in METRICS}

    def add(self, value: Array, forecast: Forecast) -> None:
        self.count += len(value)
        for name in list(self._gathered):
            if (gathered := METRICS[name].gather(value, forecast)) is None:
                del self._gathered[name]
            else:
                self._gathered[name].append(gathered)

    def scores(self) -> Scores:
        found = {name: METRICS[name].combine(it) for name, it in self._gathered.items() if it}
        return dict.fromkeys(METRICS) | found


def score(value: Array, forecast: Forecast) -> Scores:
    scorer = Scorer()
    scorer.add(value, forecast)
    return scorer.scores()
