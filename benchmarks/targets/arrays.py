"""Decomposing a full array, beside tensorly."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from tensorly.decomposition import parafac

import cptool
from benchmarks.harness import Bench, Row, timed
from benchmarks.inputs import RANK, Input
from benchmarks.targets.goal import SECONDS, goal
from cptool.entries import Array
from cptool.model.factors.agreement import aligned

_MOST_STARTS = 10
_SAME_MATCH = 1e-4


def _match(found: list[Array], planted: list[Array]) -> float:
    both = ([rows / np.linalg.norm(rows, axis=0) for rows in side] for side in (found, planted))
    return float(aligned(*both)[1].mean())


def a_full_array(bench: Bench) -> Iterator[Row]:
    """tensorly's default start is slow on a large array, so it also gets random ones."""
    side = bench.scale(300, 40)
    planted, array = Input("array", (side,) * 3, side**3).array()
    model = cptool.BSCPFit(rank=RANK, biases=False, threads=1)
    model.fit(array[:40, :40, :40])
    ours = timed(lambda: model.fit(array).to_tensorly())
    case, match = f"a full array of {side} cubed, rank {RANK}", _match(ours[1].factors, planted)

    seconds, found = timed(partial(parafac, array, RANK))
    note = f"factor match {match:.5f}, against {_match(found.factors, planted):.5f}"
    yield goal(case, SECONDS, ours[0], "tensorly's parafac", seconds, most=0.5, note=note)

    starts = [
        timed(partial(parafac, array, RANK, init="random", random_state=n))
        for n in range(_MOST_STARTS)
    ]
    good = sum(_match(found.factors, planted) > match - _SAME_MATCH for _, found in starts)
    note = f"the time for each random start that reached our match; {good} of {len(starts)} did"
    seconds = sum(seconds for seconds, _ in starts) / max(good, 1)
    yield goal(case, SECONDS, ours[0], "the same from random starts", seconds, most=0.5, note=note)


CASES = (a_full_array,)
