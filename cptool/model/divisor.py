"""Bringing values near 1, for methods whose starts, priors and ridges are made for such values."""

import math

import numpy as np

from cptool.entries import Array

_ENOUGH = 200  # values other than zero
_NEAR_ONE = 8
_CHANCE = 1e-6
_EXTREME = 2.0**480  # its square is still a float


class Divisor:
    """A power of two near the root mean square of the first values, or 1 if that is near 1 already.

    Zeros are the same in any units, so they do not count. One that is not `needed` stays at 1.
    """

    def __init__(self, needed: bool) -> None:
        self.needed = needed
        self.value = 1.0
        self.settled = not needed
        self._count, self._squares = 0, 0.0

    def learn(self, value: Array, batch_size: int, counted: Array) -> Array:
        """Divide each batch, after its `counted` values have refined an unsettled divisor."""
        if self.settled:
            return value if self.value == 1 else value / self.value
        result, telling = value / self.value, counted & (value != 0)
        for start in np.unique(np.flatnonzero(telling)[:_ENOUGH] // batch_size) * batch_size:
            batch, before = slice(start, start + batch_size), self.value
            self._observe(value[batch][telling[batch]])
            if self.value != before:
                result[start:] = value[start:] / self.value
            if self.settled:
                break
        return result

    def _observe(self, value: Array) -> None:
        self._count += len(value)
        self._squares += float(np.einsum("i,i", value, value))
        self.settled = self._count >= _ENOUGH
        size = min(max(math.sqrt(self._squares / self._count), 1 / _EXTREME), _EXTREME)
        if not self.value / 2 <= size <= self.value * 2:
            # Values of order 1 may well open with a few small ones.
            tiny = size < 1 / _NEAR_ONE and size**self._count < _CHANCE
            self.value = 2.0 ** round(math.log2(size)) if tiny or size > _NEAR_ONE else 1.0

    def state(self) -> Array:
        return np.array([self.value, self._count, self._squares])

    def restore(self, state: Array) -> None:
        self.value, count, self._squares = state.tolist()
        self._count, self.settled = int(count), count >= _ENOUGH
