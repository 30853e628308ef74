"""A method inside a scaling that has been chosen for it."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction, random_sample
from cptool.errors import CptoolError
from cptool.kernels.compiler import compile_seconds
from cptool.likelihoods.forecast import AS_GIVEN, Forecast
from cptool.likelihoods.residuals import KEPT
from cptool.likelihoods.scaling import Scaling
from cptool.likelihoods.transforms import NORMAL_MOMENTS
from cptool.methods.contract import Method, StreamingMethod
from cptool.model.training.parts import Parts

BATCH = 65_536


class Scaled:
    """Takes node indices, and values in the user's units. Only `Model` knows the ids.

    `seconds` adds up the time spent on learning and choosing, without compiling.
    """

    def __init__(self, method: Method, scaling: Scaling) -> None:
        self._adopt(method, scaling)
        self.seconds = 0.0

    def _adopt(self, method: Method, scaling: Scaling) -> None:
        self.method, self.scaling, self._online = method, scaling, method.online
        self._plain = not (scaling.transform.name or scaling.variables or scaling.likelihood.link)

    @property
    def online(self) -> StreamingMethod:
        if self._online is None:
            raise CptoolError(
                "this method needs all its entries at once; use fit, or a method such as bscp-plus"
            )
        return self._online

    def learn(self, entries: Entries, held: Array | None = None) -> Forecast:
        """Learn from each entry once, and return its forecast from before.

        Entries in the mask `held` are only forecast, as the stream passes them. Without that mask
        the forecast has no limits or residuals, which would depend on where the call ends.
        """
        score = self._scores(entries, held)
        if held is None:
            return Forecast(score, self.scaling.likelihood, self.scaling.transform)
        return self.scaling.forecast(score, self.scaling.variable_of(entries.index))

    def _scores(self, entries: Entries, held: Array | None) -> Prediction:
        method, scaling = self.online, self.scaling
        learned = entries if held is None else entries[~held]
        value = scaling.learn_variables(learned, method.batch_size)
        segments = scaling.segments(value, method.batch_size)
        if any(segment.change for segment in segments):
            method.admit(learned)  # no later segment may be refused once the method has changed
        places = range(len(entries)) if held is None else np.flatnonzero(~held)
        cuts = [0, *(places[segment.start] for segment in segments[1:]), len(entries)]
        scores = []
        for segment, rows in zip(segments, map(slice, cuts, cuts[1:]), strict=True):
            aside = None if held is None else held[rows]
            with self.timing():
                if segment.change:
                    method.rescale(*segment.change)
                score = self._feed(entries[rows], segment.value, aside)
            if scaling.residuals is not None and len(segment.value):
                own = score if aside is None else Prediction(*np.array(score)[:, ~aside])
                shuffled = 1 if method.timed else method.batch_size
                scaling.residuals.add(segment.value, own, segment.centre, segment.scale, shuffled)
            scores.append(score.scaled(segment.centre, segment.scale))
        score = Prediction.join(scores)
        if variables := scaling.variables:
            score = score.scaled(*variables.of(entries.index[:, variables.mode]))
        return score

    def _feed(self, entries: Entries, value: Array, held: Array | None) -> Prediction:
        if held is None:
            entries.value = value
            return self.online.learn(entries)
        entries.value = np.zeros(len(entries))
        entries.value[~held] = value
        return self.online.learn_holding_out(entries, held)

    def fit(self, entries: Entries | Parts, in_order: bool = True) -> None:
        """Learn from data at rest, using up `Parts`.

        A method of one pass takes them `in_order`, as a stream, or else shuffled.
        """
        parts = entries if isinstance(entries, Parts) else Parts(entries)
        if not parts.entries:
            raise CptoolError("there are no entries to learn from")
        if self.method.one_pass and in_order:
            self._stream(parts)
            return
        parts = self._prepared(parts)
        scaling, method = self.scaling, self.method
        for part in parts:
            value = scaling.learn_variables(part, len(part))
            if not scaling.overall.settled:
                scaling.segments(value, len(part))
        if method.one_pass:
            ranges, scaling.ranges = scaling.ranges, None  # they have seen these entries
            self._stream(parts.shuffled(method.settings.seed))
            scaling.ranges = ranges
            return
        if scaling.overall.flat:  # a shuffled sample shows the scale, unless few values differ
            sample = random_sample(parts, method.settings.seed)
            scaling.segments(scaling.in_variables(sample), method.settings.batch_size or BATCH)
        for part in parts if scaling.overall.flat else ():
            scaling.segments(scaling.in_variables(part), len(part))
        parts.revalue(scaling.forward)
        with self.timing():
            method.fit_parts(parts)
        if scaling.residuals is not None:
            sample = random_sample(parts, method.settings.seed, KEPT - len(parts))
            scaling.residuals.start_from(*self._left_out(sample), parts.entries)

    def _prepared(self, parts: Parts) -> Parts:
        """The entries of a fit that are to be learned from."""
        return parts

    def _left_out(self, entries: Entries) -> tuple[Array, Array, Array]:
        """The level, deviation and residual that each fitted entry would have had unseen."""
        tested, overall = self.method.tested, self.scaling.overall
        value, (mean, variance) = tested or (entries.value, self.method.predict(entries))
        kept = 1 if tested else 1 - self.online.leverage(entries)
        error, std = (value - mean) / kept, np.sqrt(np.asarray(variance))
        level = overall.centre + overall.scale * (value - error)
        return level, overall.scale * std, error * np.sqrt(kept * (2 - kept)) / std

    def _stream(self, parts: Sequence[Entries]) -> None:
        if self.method.timed:
            whole = Entries.join(parts)
            parts = [whole[_in_time_order(whole)]]
        rest: list[Entries] = []
        for number, part in enumerate(parts, 1):
            entries = Entries.join([*rest, part])
            cut = len(entries) - len(entries) % self.online.batch_size * (number < len(parts))
            self.learn(entries[:cut])
            rest = [entries[cut:]]

    def fit_holding_out(self, entries: Entries, held: Array) -> Forecast:
        """Fit the entries outside the mask `held`, and forecast those inside it.

        A filter in time cannot look back, so it forecasts each as its time goes by.
        """
        if not (self.method.one_pass and self.method.timed):
            self.fit(entries[~held])
            return self.predict(entries[held])
        order = _in_time_order(entries)
        return self.learn(entries[order], held[order])[np.argsort(order)[held]]

    def predict(self, cells: Cells, variance: bool = True) -> Forecast:
        scaling, variable = self.scaling, self.scaling.variable_of(cells.index)
        needed = variance or bool(scaling.likelihood.link) or scaling.transform.averages
        score = self.method.predict(cells, needed)
        return scaling.forecast(score.scaled(*scaling.units(variable)), variable)

    def predict_one(self, index: list[int]) -> float:
        """The mean of one cell, in a model with no time."""
        scaling = self.scaling
        overall, ranges, variable = scaling.overall, scaling.ranges, 0
        if self._plain:
            mean = overall.centre + overall.scale * self.method.predict_one(index)
            if ranges is None or ranges.free_from < mean < ranges.free_to:
                return mean
        else:
            variables, transform = scaling.variables, scaling.transform
            variable = index[variables.mode] if variables else 0
            units = variables.fixed_units(variable) if variables else AS_GIVEN
            if not units or scaling.likelihood.link or (transform.name and not transform.averages):
                return float(self.predict(Cells(index=np.array([index])), False).mean[0])
            mean = self._mean_of_one(index, *units)
        return ranges.limited_mean(mean, variable) if ranges and scaling.limited else mean

    def _mean_of_one(self, index: list[int], centre: float, scale: float) -> float:
        """`Forecast.free_mean` in plain numbers, given the units of the cell's variable."""
        overall, transform = self.scaling.overall, self.scaling.transform
        if not transform.averages:
            return centre + scale * (
                overall.centre + overall.scale * self.method.predict_one(index)
            )
        mean, variance = self.method.score_one(index)
        level, std = overall.centre + overall.scale * mean, overall.scale * math.sqrt(variance)
        residuals, moments = self.scaling.residuals, [*NORMAL_MOMENTS]
        if residuals and (groups := residuals.groups()):
            typical, *moments = groups.moments(level, transform.degree)
            std = min(std, typical)
        found: float = transform.mean(centre + scale * level, scale * std, moments)
        return found

    @contextmanager
    def timing(self) -> Iterator[None]:
        started = time.perf_counter() - compile_seconds()
        yield
        self.seconds += max(time.perf_counter() - compile_seconds() - started, 0)


def _in_time_order(entries: Entries) -> Array:
    if entries.time is None:  # the method says what is wrong
        return np.arange(len(entries))
    return np.argsort(entries.time, kind="stable")
