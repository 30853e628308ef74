"""Ways to find a centre and a scale as values stream by. `scaling.Scaling` puts them together."""

import math

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels import scales as kernels
from cptool.kernels.scales import CENTRE, COUNT, ENOUGH, ORIGIN, SCALE, SQUARES, SUM

_NEAR_ONE = 8
_CHANCE = 1e-6
_TINIEST = 2.0**-480  # its square is still a float


class VariableScales:
    """A centre and a scale for each variable or series, fixed by its first readings.

    One that has had no reading gets 0 and 1, or if they are `pooled`, those of all the others.
    """

    def __init__(self, mode: int, centred: bool, pooled: bool = False) -> None:
        self.mode, self._centred, self._pooled = mode, centred, pooled
        self.state = _blank_rows(0)

    def learn(self, index: Array, value: Array, batch_size: int) -> Array:
        """Standardise each batch, after it has refined the variables that are not yet fixed."""
        if (new := index[:, self.mode].max(initial=-1) + 1 - len(self.state)) > 0:
            self.state = np.vstack([self.state, _blank_rows(new)])
        result, before = np.empty(len(value)), np.empty_like(self.state)
        kernels.standardise_kernel()(
            index, self.mode, value, batch_size, self._centred, self.state, before, result
        )
        return result

    def fix(self, count: int, centre: float, scale: float) -> None:
        """Give the first `count` variables these units for good."""
        self.state = _blank_rows(count)
        self.state[:, [CENTRE, SCALE, kernels.SEEN, kernels.CHANGES]] = centre, scale, *[ENOUGH] * 2

    def forget(self, variable: int) -> None:
        self.state[variable] = _blank_rows(1)

    def fixed_units(self, variable: int) -> tuple[float, float] | None:
        """The centre and scale of one variable, unless a reading could still change them."""
        if not 0 <= variable < len(self.state):
            return None
        centre, scale, _, changes, *_ = self.state[variable].tolist()
        return (centre, scale) if changes >= ENOUGH else None

    def doubting_unread(self, score: Prediction, variable: Array) -> Prediction:
        """A variable with no reading may be as large or as small as any other."""
        seen = np.append(self.state[:, kernels.SEEN], 0)[np.minimum(variable, len(self.state))]
        if score.variance is None or seen.all():
            return score
        return score._replace(variance=score.variance + (seen == 0) * self.of(variable)[1] ** 2)

    def of(self, variable: Array) -> tuple[Array, Array]:
        """The centre and scale of each."""
        table = np.vstack([self.state, _blank_rows(1)])
        if self._pooled and (read := table[:, kernels.SEEN] > 0).any():
            centres, scales = table[read, CENTRE], table[read, SCALE]
            table[~read, CENTRE] = centres.mean()
            table[~read, SCALE] = np.sqrt(centres.var() + np.mean(scales**2))
        variable = np.minimum(variable, len(self.state))
        return table[:, CENTRE][variable], table[:, SCALE][variable]


def _blank_rows(count: int) -> Array:
    rows = np.zeros((count, kernels.VARIABLE_COLUMNS))
    rows[:, SCALE] = 1
    return rows


class Scale:
    """One centre and scale for all values. This one leaves them as they are."""

    centre, scale = 0.0, 1.0
    flat = False
    """Whether it has found no scale yet, since no two values differ."""
    settled = True
    """Whether its first values are behind it."""
    state = np.zeros(0)

    def restore(self, state: Array) -> None:
        self.state = np.array(state, np.float64).reshape(self.state.shape)

    def survey(self, value: Array, batch_size: int) -> int:
        """Take note of batches up to the first that needs `revise`, and return where it starts."""
        return len(value)

    def revise(self, batch: Array) -> None:
        """Adopt a scale that fits all values so far, the last of which are `batch`."""


class PowerOfTwo(Scale):
    """A power of two near the root mean square of the first values, or 1 if that is near 1 already.

    Zeros are the same in any units, so they do not count.
    """

    def __init__(self) -> None:
        self.state = np.array([1.0, 0, 0])  # the scale, and the count and squares behind it
        self.settled = False

    def restore(self, state: Array) -> None:
        super().restore(state)
        self.scale, self.settled = self.state.item(0), self.state.item(1) >= ENOUGH

    def survey(self, value: Array, batch_size: int) -> int:
        if not self.settled:
            for start in np.unique(np.flatnonzero(value)[:ENOUGH] // batch_size) * batch_size:
                batch = value[start : start + batch_size]
                self.state[1:] += np.count_nonzero(batch), np.einsum("i,i", batch, batch)
                self.settled = self.state.item(1) >= ENOUGH
                if self._fitting() != self.scale:
                    return int(start)
                if self.settled:
                    break
        return len(value)

    def revise(self, batch: Array) -> None:
        self.scale = self.state[0] = self._fitting()

    def _fitting(self) -> float:
        _, count, squares = self.state.tolist()
        size = max(math.sqrt(squares / count), _TINIEST)
        if self.scale / 2 <= size <= self.scale * 2:
            return self.scale
        # Values of order 1 may well open with a few small ones.
        tiny = size < 1 / _NEAR_ONE and size**count < _CHANCE
        return 2.0 ** round(math.log2(size)) if tiny or size > _NEAR_ONE else 1.0


class RunningMoments(Scale):
    """The mean and deviation of the first batch, revised if that was not typical of the stream.

    Values count as no further than `reach` deviations from the centre.
    """

    def __init__(self, reach: float) -> None:
        self.state, self._reach = np.zeros(kernels.SURVEY_LENGTH), reach
        self._read()

    def _read(self) -> None:
        self.centre, spread = self.state.item(CENTRE), self.state.item(SCALE)
        self.flat, self.scale = not spread, spread or abs(self.centre) or 1.0

    def restore(self, state: Array) -> None:
        super().restore(state)
        self._read()

    def survey(self, value: Array, batch_size: int) -> int:
        misfit: int = kernels.survey_kernel()(self.state, value, batch_size, self._reach)
        if self.flat:  # the first value is the centre
            self._read()
        return misfit

    def revise(self, batch: Array) -> None:
        state = self.state
        if self.flat and self._reach < math.inf:
            self._tame_outliers(batch)
        mean = state[SUM] / state[COUNT]
        state[CENTRE] = state[ORIGIN] + mean
        state[SCALE] = math.sqrt(max(state[SQUARES] / state[COUNT] - mean**2, 0))
        self._read()

    def start_from(self, mean: float, deviation: float) -> None:
        """As if it had surveyed such values."""
        places = [CENTRE, ORIGIN, SCALE, COUNT, SQUARES]
        self.state[places] = mean, mean, deviation, ENOUGH, ENOUGH * deviation**2
        self._read()

    def _tame_outliers(self, batch: Array) -> None:
        """With no scale yet to clip them by, bound the first values by their own quantiles."""
        low, middle, high = np.quantile(batch, [0.1, 0.5, 0.9])
        if high > low:
            state = self.state
            tamed = batch.clip(2 * low - high, 2 * high - low) - middle
            constants, constant = state[COUNT] - len(batch), state[ORIGIN] - middle
            state[ORIGIN] = middle
            state[SUM] = tamed.sum() + constants * constant
            state[SQUARES] = np.square(tamed).sum() + constants * constant**2
