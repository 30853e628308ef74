"""The best nodes of one mode, given some of the others."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.top import top_columns
from cptool.likelihoods.forecast import Forecast, check_level
from cptool.model.model import Model
from cptool.model.queries.answers import table_of
from cptool.model.queries.candidates import Candidates, Contexts
from cptool.model.queries.exclusions import Excluded, IdReader, find_subject
from cptool.model.queries.naming import ModeName, Named, find_mode, find_nodes, learned_nodes

_RANKINGS = ("mean", "lower", "upper")
_SCORES_AT_ONCE = 2**19


@dataclass(frozen=True)
class Ranking:
    """The `top` candidates `by` their mean, or by a bound of their interval at `level`."""

    top: int = 10
    by: str = "mean"
    level: float = 0.9

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.by not in _RANKINGS:
            raise CptoolError(f"cannot rank by {self.by!r}; choose from {', '.join(_RANKINGS)}")
        if self.top < 1:
            raise CptoolError(f"--top must be at least 1, not {self.top}")

    def scores(self, forecast: Forecast) -> Array:
        """Before the limits, at which bounds would tie."""
        if self.by == "mean":
            return forecast.free_mean.copy()
        if forecast.score.variance is None or forecast.likelihood.link:
            raise CptoolError("this model gives no intervals to rank by; rank by the mean")
        return forecast.score_bounds(self.level)[self.by == "upper"]


class Recommender:
    """Ranks the nodes of `mode` for every combination of the `given` ids and those of `each`."""

    def __init__(
        self,
        model: Model,
        mode: ModeName,
        given: Mapping[ModeName, Any],
        each: ModeName | None = None,
        exclude: IdReader | None = None,
        exclude_by: ModeName | None = None,
    ) -> None:
        self.model, self.mode = model, find_mode(model.encoder, mode)
        self.given, time = find_nodes(model.encoder, given)
        each_mode = None if each is None else find_mode(model.encoder, each)
        if each_mode is not None:
            self.given = {each_mode: learned_nodes(model.encoder, each_mode)} | self.given
        if self.mode in self.given:
            name = model.encoder.modes[self.mode]
            raise CptoolError(f"{name} is the mode to recommend, so it cannot be given too")
        self.choices: Named = learned_nodes(model.encoder, self.mode)
        self.candidates = Candidates(model, self.mode, self.choices.index, list(self.given), time)
        self._excluded = None
        if exclude:
            encoder, nodes = model.encoder, self.given
            subject = find_subject(encoder, list(nodes), each_mode, exclude_by)
            self._excluded = Excluded(encoder, self.mode, self.choices, subject, nodes, exclude)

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
        chosen, allowed, forecast = self._best(contexts, picks, ranking)
        row, place = np.nonzero(allowed)
        modes = self.model.encoder.modes
        keys = {modes[m]: self.given[m].labels.take(to_arrow(picks[m][row])) for m in picks}
        keys[modes[self.mode]] = self.choices.labels.take(to_arrow(chosen[row, place]))
        return table_of(keys, {"rank": place + 1} | forecast[row, place].columns(ranking.level))

    def _best(
        self, contexts: Contexts, picks: dict[int, Array], ranking: Ranking
    ) -> tuple[Array, Array, Forecast]:
        """Each context's top choices, whether each is allowed, and their predictions."""
        forecast = None
        if ranking.by == "mean" and self.candidates.ranks_by_product:
            scores = self.candidates.order_by_mean(contexts)
        else:
            forecast = self.candidates.forecast(contexts)
            scores = ranking.scores(forecast)
        if self._excluded:
            self._excluded.strike_out(scores, picks)
        chosen, rows = top_columns(scores, ranking.top), np.arange(len(scores))[:, None]
        best = forecast[rows, chosen] if forecast else self.candidates.forecast(contexts, chosen)
        return chosen, scores[rows, chosen] > -np.inf, best
