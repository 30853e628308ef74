"""A method inside its scaling: the one way in for values, and the one way out for forecasts."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction, random_sample
from cptool.errors import CptoolError
from cptool.kernels.compiler import compile_seconds
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.scaling import LARGEST_VALUE, Scaling
from cptool.methods.contract import Method, StreamingMethod
from cptool.model.training.parts import Parts

_BATCH = 65_536
_NUMBERS = (float, int, np.floating, np.integer)


class Learner:
    """Takes node indices, and values in the user's units. Only `Model` knows the ids.

    `seconds` adds up the time that the method has spent on learning, without compiling.
    """

    def __init__(self, method: Method, log: bool = False) -> None:
        self.method = method
        self.scaling = Scaling(method.likelihood, method.units, method.variable_mode, log)
        self.seconds = 0.0
        self._online, self._one = method.online, np.zeros(1)

    @property
    def online(self) -> StreamingMethod:
        if self._online is None:
            raise CptoolError(
                "this method needs all its entries at once; use fit, or a method such as bscp-plus"
            )
        return self._online

    def learn(self, entries: Entries, held: Array | None = None) -> Forecast:
        """Learn from each entry once, and return its forecast from before.

        Entries in the mask `held` are only forecast, as the stream passes them.
        """
        method, scaling = self.online, self.scaling
        learned = entries if held is None else entries[~held]
        value = scaling.learn_variables(learned, method.batch_size)
        segments = scaling.segments(value, method.batch_size)
        if not method.timed:
            scaling.overall.refuse_if_sorted(method.batch_size)
        if any(segment.change for segment in segments):
            method.admit(learned)  # no later segment may be refused once the method has changed
        places = range(len(entries)) if held is None else np.flatnonzero(~held)
        cuts = [0, *(places[segment.start] for segment in segments[1:]), len(entries)]
        scores = []
        for segment, rows in zip(segments, map(slice, cuts, cuts[1:]), strict=True):
            with self._timing():
                if segment.change:
                    method.rescale(*segment.change)
                score = self._feed(
                    entries[rows], segment.value, None if held is None else held[rows]
                )
            scores.append(score.scaled(segment.centre, segment.scale))
        score = Prediction.join(scores)
        if variables := scaling.variables:
            score = score.scaled(*variables.of(entries.index[:, variables.mode]))
        return scaling.forecast(score)

    def _feed(self, entries: Entries, value: Array, held: Array | None) -> Prediction:
        if held is None:
            entries.value = value
            return self.online.learn(entries)
        entries.value = np.zeros(len(entries))
        entries.value[~held] = value
        return self.online.learn_holding_out(entries, held)

    def takes_one(self, value: Any) -> bool:
        """Whether `learn_one` can have this value, in a model with no transform or variable."""
        usual = isinstance(value, _NUMBERS) and -LARGEST_VALUE < value < LARGEST_VALUE
        return bool(usual and self.scaling.overall.settled and self.scaling.likelihood.takes(value))

    def learn_one(self, index: list[int], value: float) -> None:
        """`learn` at a speed where each call of a Python function counts."""
        method, overall, one = self.online, self.scaling.overall, self._one
        one[0] = value = float(value)
        if not overall.survey(one, 1):
            method.rescale(*self.scaling.revise(one))
        method.learn_one(index, (value - overall.centre) * (1 / overall.scale))

    def undo_point(self, entries: Entries | None = None) -> Callable[[], None]:
        """A call that puts back the scaling, and what learning `entries` changes in the method."""
        scales = {name: array.copy() for name, array in self.scaling.state().items()}
        undo_method = None if entries is None else self.online.undo_point(entries)

        def undo() -> None:
            self.scaling.restore(scales)
            if undo_method:
                undo_method()

        return undo

    def fit(self, entries: Entries | Parts, in_order: bool = True) -> None:
        """Learn from data at rest, using up `Parts`.

        A method of one pass takes them `in_order`, as a stream, or else shuffled.
        """
        parts = entries if isinstance(entries, Parts) else Parts(entries)
        scaling, method = self.scaling, self.method
        if not parts.entries:
            raise CptoolError("there are no entries to learn from")
        for part in () if method.one_pass and in_order else parts:
            value = scaling.learn_variables(part, len(part))
            if not scaling.overall.settled:
                scaling.segments(value, len(part))
        if method.one_pass:
            self._stream(parts if in_order else parts.shuffled(method.settings.seed))
            return
        if scaling.overall.flat:  # a shuffled sample shows the scale, unless few values differ
            sample = random_sample(parts, method.settings.seed)
            scaling.segments(scaling.in_variables(sample), method.settings.batch_size or _BATCH)
        for part in parts if scaling.overall.flat else ():
            scaling.segments(scaling.in_variables(part), len(part))
        parts.revalue(scaling.forward)
        with self._timing():
            method.fit_parts(parts)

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
        scaling = self.scaling
        score = self.method.predict(cells, variance or bool(scaling.likelihood.link))
        return scaling.forecast(score.scaled(*scaling.units(scaling.variable_of(cells.index))))

    def predict_one(self, index: list[int]) -> float:
        """The mean of one cell that needs no transform and has no variable."""
        if self.scaling.likelihood.link:
            return float(self.predict(Cells(index=np.array([index]))).mean[0])
        overall = self.scaling.overall
        return overall.centre + overall.scale * self.method.predict_one(index)

    @contextmanager
    def _timing(self) -> Iterator[None]:
        started = time.perf_counter() - compile_seconds()
        yield
        self.seconds += max(time.perf_counter() - compile_seconds() - started, 0)


def _in_time_order(entries: Entries) -> Array:
    if entries.time is None:  # the method says what is wrong
        return np.arange(len(entries))
    return np.argsort(entries.time, kind="stable")
