"""A planted CP tensor, sampled with noise."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cptool.data.arrays import to_arrow
from cptool.data.rows import Rows
from cptool.entries import MAX_MODES
from cptool.errors import CptoolError

MAX_FACTOR_NUMBERS = 1 << 29
_BLOCK_ROWS = 1 << 17


def planted_rows(
    shape: Sequence[int], entries: int, rank: int, noise: float, skew: float, seed: int
) -> Iterator[Rows]:
    """Cells drawn with replacement. The signal has a variance of about 1; `noise` is a deviation.

    With `skew` above 0, a few ids get most of the entries.
    """
    sizes_fit = 2 <= len(shape) <= MAX_MODES and min(*shape, entries, rank) >= 1
    if not sizes_fit or not all(0 <= setting < math.inf for setting in (noise, skew, seed)):
        raise CptoolError(
            f"a synthetic tensor needs 2 to {MAX_MODES} modes; sizes, entries and rank from 1; "
            "and no negative noise, skew or seed"
        )
    if sum(shape) * rank > MAX_FACTOR_NUMBERS:
        raise CptoolError("the planted factors would take over 2 GiB; lower the shape or the rank")
    random = np.random.default_rng(seed)
    # Factors with a mean square of 1. Their mean is not 0, as in real tensors: without one, a
    # product of three or more gives a learner no slope to start on.
    factors = [
        (1 + random.standard_normal((size, rank), np.float32)) / math.sqrt(2) for size in shape
    ]
    for start in range(0, entries, _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, entries - start)
        index = [(size * random.random(count) ** (1 + skew)).astype(np.int32) for size in shape]
        terms = math.prod(
            factor.take(at, axis=0) for factor, at in zip(factors, index, strict=True)
        )
        signal = np.sum(terms, axis=1, dtype=np.float64) / math.sqrt(rank)
        yield Rows(list(map(to_arrow, index)), signal + noise * random.standard_normal(count))
