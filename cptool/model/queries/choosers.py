"""Scoring every candidate for a list: in bulk by a product of vectors, or else one by one."""

import math
from functools import cached_property

import numpy as np

from cptool.entries import Array, Cells
from cptool.errors import CptoolError
from cptool.kernels.top import Shelf, Struck, liking, top_columns
from cptool.likelihoods.forecast import Forecast
from cptool.model.queries.candidates import Candidates, Contexts

RANKINGS = ("best", "mean", "lower", "upper")

_CELLS_JUDGED = 4096
_STEEPNESS = 2.2  # log odds of liking for each deviation of the values; it matters little


class Chooser:
    """Ranks `by` one of the `RANKINGS`: `best` is a cell's chance times the liking of its value.

    With `every` learned node as a candidate, the model keeps what was prepared for the next call.
    """

    def __init__(self, candidates: Candidates, by: str, level: float, every: bool = False) -> None:
        self.candidates, self.model = candidates, (model := candidates.model)
        if model.events and by != "best":
            raise CptoolError(f"a log of events has no values to rank by {by}; leave out --by")
        self.chances = model.chances if by == "best" else None
        if self.chances and candidates.mode >= self.chances.order:
            self.chances = None
        self._by, self._level, self._every = by, level, every
        if self.chances:
            self.in_bulk = model.events or candidates.is_linear
        else:
            self.in_bulk = by in ("best", "mean") and candidates.ranks_by_product

    def top(
        self, contexts: Contexts, count: int, struck: Struck
    ) -> tuple[Array, Array, Forecast | None]:
        """Each context's best places among the candidates, and their scores and forecasts.

        A list that falls short ends in places of score -inf. A log of events has no forecasts.
        """
        if not self.in_bulk:
            scores, forecast = self.scores(contexts)
            struck.strike_out(scores)
            chosen, rows = top_columns(scores, count), np.arange(len(scores))[:, None]
            return chosen, scores[rows, chosen], forecast and forecast[rows, chosen]
        candidates = self.candidates
        key = "shelf", candidates.mode, candidates.time, bool(self.chances)
        shelf = self.model.derived(key, self._shelf) if self._every else self._own_shelf
        if not self.chances:
            chosen, scores = shelf.best(candidates.context_vectors(contexts), count, struck)
        else:
            queries = self.chances.queries(candidates.mode, contexts)
            chosen, scores = shelf.best(queries, count, struck, self._tastes(contexts))
        return chosen, scores, None if self.model.events else candidates.forecast(contexts, chosen)

    def scores(self, contexts: Contexts) -> tuple[Array, Forecast | None]:
        """Of every candidate. Values count before their limits, at which they would tie."""
        candidates, chances = self.candidates, self.chances
        forecast = None if self.model.events else candidates.forecast(contexts)
        if not chances:
            assert forecast
            return self._by_value(forecast), forecast
        nodes = chances.tables[candidates.mode][candidates.index]
        scores = (chances.queries(candidates.mode, contexts) @ nodes.T).astype(float)
        if forecast:
            centre, slope = self._liking_scale()
            scores *= np.where(scores > 0, liking((forecast.score.mean - centre) * slope), 1)
        return scores, forecast

    def _by_value(self, forecast: Forecast) -> Array:
        if self._by in ("best", "mean"):
            return forecast.free_mean.copy()
        if forecast.score.variance is None or forecast.likelihood.link:
            raise CptoolError("this model gives no intervals to rank by; rank by the mean")
        return forecast.score_bounds(self._level)[self._by == "upper"]

    @cached_property
    def _own_shelf(self) -> Shelf:
        return self._shelf()

    def _shelf(self) -> Shelf:
        candidates = self.candidates
        values = None if self.model.events else candidates.vectors()
        if not self.chances:
            return Shelf(np.asarray(values))
        return Shelf(self.chances.tables[candidates.mode][candidates.index], values)

    def _tastes(self, contexts: Contexts) -> Array | None:
        """What turns a candidate's vector into the log odds of liking it."""
        if self.model.events or not (view := self.candidates.view):
            return None
        (middle, slope), (centre, scale) = self._liking_scale(), view.units()
        tastes = self.candidates.context_vectors(contexts) * (scale * slope)
        tastes[:, -1] += (centre - middle) * slope
        return tastes

    def _liking_scale(self) -> tuple[float, float]:
        """The score that is liked half of the time, and the log odds for each unit above it."""
        model, time = self.model, self.candidates.time
        if model.scaling.transform.name and self.chances and self.chances.personal:
            return 0.0, 0.0  # any amount, such as of plays, is a sign of liking

        def find() -> tuple[float, float]:
            rng, modes = np.random.default_rng(0), range(model.encoder.order)
            counts = map(model.encoder.counts, modes)
            nodes = [rng.choice(len(it), _CELLS_JUDGED, p=it / it.sum()) for it in counts]
            times = None if time is None else np.full(_CELLS_JUDGED, time)
            mean, variance = model.forecast(Cells(index=np.column_stack(nodes), time=times)).score
            noise = mean.var() if variance is None else np.median(variance)
            spread = math.sqrt(mean.var() + noise)
            return float(mean.mean()), _STEEPNESS / spread if spread else 0.0

        return model.derived(("liking", time), find)
