"""The centre and scale of a stream's values, revised if its beginning was not typical."""

import math

import numpy as np

from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.plus import batches as book

_ROBUST_REACH = 4.0
_SORTED_RUN = 1000


class ValueScale:
    """Until two values differ the stream is `flat`: it has a centre and no scale."""

    def __init__(self, noise: str) -> None:
        self.noise = noise
        self.ledger = np.zeros(book.LEDGER_LENGTH)
        self._read_units()

    def _read_units(self) -> None:
        centre, scale = self.ledger.item(book.CENTRE), self.ledger.item(book.SCALE)
        if self.noise == "binary":
            centre, scale = 0.0, 1.0
        self.flat = not scale
        self.centre, self.scale = centre, scale or abs(centre) or 1.0

    def units(self) -> tuple[float, float]:
        return self.centre, self.scale

    def restore(self, ledger: Array) -> None:
        self.ledger[:] = ledger
        self._read_units()

    def survey(self, value: Array, batch_size: int) -> int:
        """Take note of batches up to the first that needs `revise`, and return where it starts."""
        reach = _ROBUST_REACH if self.noise == "robust" else math.inf
        misfit: int = book.survey_kernel()(self.ledger, value, batch_size, reach)
        if self.flat:  # the first value is the centre
            self._read_units()
        return misfit

    def revise(self, batch: Array) -> None:
        """Adopt the moments of all values so far, the last of which are `batch`."""
        ledger = self.ledger
        if self.flat and self.noise == "robust":
            self._tame_outliers(batch)
        mean = ledger[book.SUM] / ledger[book.COUNT]
        ledger[book.CENTRE] = ledger[book.ORIGIN] + mean
        ledger[book.SCALE] = math.sqrt(max(ledger[book.SQUARES] / ledger[book.COUNT] - mean**2, 0))
        if not np.isfinite(ledger).all():
            raise CptoolError("values beyond 1e150 are too large to square; rescale them")
        self._read_units()

    def _tame_outliers(self, batch: Array) -> None:
        """With no scale yet to clip them by, bound the first values by their own quantiles."""
        low, middle, high = np.quantile(batch, [0.1, 0.5, 0.9])
        if high > low:
            ledger = self.ledger
            tamed = batch.clip(2 * low - high, 2 * high - low) - middle
            constants, constant = ledger[book.COUNT] - len(batch), ledger[book.ORIGIN] - middle
            ledger[book.ORIGIN] = middle
            ledger[book.SUM] = tamed.sum() + constants * constant
            ledger[book.SQUARES] = np.square(tamed).sum() + constants * constant**2

    def refuse_if_sorted(self, batch_size: int) -> None:
        """Noise makes real data, trends included, step both ways. Sorted data step only one way."""
        count, rises, falls, first_change = (
            self.ledger.item(field)
            for field in (book.COUNT, book.RISES, book.FALLS, book.FIRST_CHANGE)
        )
        one_way = min(rises, falls) < 0.01 * max(rises, falls)
        if one_way and count > batch_size and count - first_change > _SORTED_RUN:
            raise CptoolError(
                "the entries are sorted by value, and one pass cannot learn from that order; "
                "use `cptool fit`, or shuffle them first"
            )
