"""The best nodes of one mode, given some of the others."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.entries import Array, Prediction
from cptool.errors import CptoolError
from cptool.kernels.top import top_columns
from cptool.metrics import half_width
from cptool.model.model import Model
from cptool.model.queries.answers import table_of
from cptool.model.queries.candidates import Candidates, Contexts
from cptool.model.queries.exclusions import Excluded, IdReader
from cptool.model.queries.naming import ModeName, Named, find_mode, find_nodes, learned_nodes
from cptool.model.units import Forecast, check_level

_BOUNDS = {"mean": 0, "lower": -1, "upper": 1}
_SCORES_AT_ONCE = 2**19


@dataclass(frozen=True)
class Ranking:
    """The `top` candidates `by` their mean, or by a bound of their interval at `level`."""

    top: int = 10
    by: str = "mean"
    level: float = 0.9

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.by not in _BOUNDS:
            raise CptoolError(f"cannot rank by {self.by!r}; choose from {', '.join(_BOUNDS)}")
        if self.top < 1:
            raise CptoolError(f"--top must be at least 1, not {self.top}")

    def scores(self, model: Model, prediction: Prediction) -> Array:
        if self.by == "mean":
            return prediction.mean.copy()
        if prediction.variance is None or model.binary:
            reason = "probabilities" if model.binary else "no intervals"
            raise CptoolError(f"this model gives {reason}, so it can rank only by the mean")
        reach = half_width(self.level) * np.sqrt(prediction.variance)
        scores: Array = prediction.mean + _BOUNDS[self.by] * reach
        return scores


class Recommender:
    """Ranks the nodes of `mode` for every combination of the `given` ids and those of `each`."""

    def __init__(
        self,
        model: Model,
        mode: ModeName,
        given: Mapping[ModeName, Any],
        each: ModeName | None = None,
        exclude: IdReader | None = None,
    ) -> None:
        self.model, self.mode = model, find_mode(model.encoder, mode)
        self.given, time = find_nodes(model.encoder, given)
        if each is not None:
            each = find_mode(model.encoder, each)
            self.given = {each: learned_nodes(model.encoder, each)} | self.given
        if self.mode in self.given:
            name = model.encoder.modes[self.mode]
            raise CptoolError(f"{name} is the mode to recommend, so it cannot be given too")
        self.choices: Named = learned_nodes(model.encoder, self.mode)
        self.candidates = Candidates(model, self.mode, self.choices.index, list(self.given), time)
        self._excluded = exclude and Excluded(model, self.mode, self.choices, self.given, exclude)

    def tables(self, ranking: Ranking) -> Iterator[pa.RecordBatch]:
        """The given ids, the choice, its place from 1, and its prediction with an interval."""
        sizes = [len(nodes.index) for nodes in self.given.values()]
        count, width = math.prod(sizes), len(self.choices.index)
        step = max(1, _SCORES_AT_ONCE // width)
        for start in range(0, count, step):
            contexts = np.arange(start, min(start + step, count))
            picks = dict(zip(self.given, np.unravel_index(contexts, sizes or [1]), strict=False))
            yield self._table(picks, ranking)

    def _table(self, picks: dict[int, Array], ranking: Ranking) -> pa.RecordBatch:
        contexts: Contexts = {mode: self.given[mode].index[pick] for mode, pick in picks.items()}
        chosen, allowed, prediction = self._best(contexts, picks, ranking)
        row, place = np.nonzero(allowed)
        modes = self.model.encoder.modes
        keys = {modes[m]: self.given[m].labels.take(to_arrow(picks[m][row])) for m in picks}
        keys[modes[self.mode]] = self.choices.labels.take(to_arrow(chosen[row, place]))
        units = self.model.encoder.units
        forecast = Forecast(_select(prediction, row, place), units.log, self.model.binary)
        return table_of(keys, {"rank": place + 1} | forecast.columns(ranking.level))

    def _best(
        self, contexts: Contexts, picks: dict[int, Array], ranking: Ranking
    ) -> tuple[Array, Array, Prediction]:
        """Each context's top choices, whether each is allowed, and their predictions."""
        prediction = None
        if ranking.by == "mean" and self.candidates.ranks_by_product:
            scores = self.candidates.order_by_mean(contexts)
        else:
            prediction = self.candidates.predict(contexts)
            scores = ranking.scores(self.model, prediction)
        if self._excluded:
            self._excluded.strike_out(scores, picks)
        chosen, rows = top_columns(scores, ranking.top), np.arange(len(scores))[:, None]
        if prediction is None:
            return chosen, scores[rows, chosen] > -np.inf, self.candidates.predict(contexts, chosen)
        return chosen, scores[rows, chosen] > -np.inf, _select(prediction, rows, chosen)


def _select(prediction: Prediction, row: Array, column: Array) -> Prediction:
    mean, variance = prediction
    return Prediction(mean[row, column], None if variance is None else variance[row, column])
