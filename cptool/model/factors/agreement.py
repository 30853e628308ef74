"""How far a model's factors agree with those of its refits.

A fit's own covariances hold the other nodes fixed, and know nothing of other optima. Where
components are poorly determined, the differences between optima are most of the uncertainty.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.model.factors.components import Components


class Agreement(NamedTuple):
    """`gaps` has, for each mode, node and term, the gap that 90% of other fits stay within.

    With nine refits or fewer that is the widest gap, however the gaps are distributed.
    `matches` has each component's mean congruence with its counterparts, from 0 to 1.
    """

    gaps: list[Array]
    matches: Array

    @classmethod
    def of(cls, components: Components) -> "Agreement | None":
        view, record = components.view, components.view.model.record
        if not (record and record.refits):
            return None
        own = [
            components.read(mode, view.nodes(mode, np.arange(nodes.shape[1]), False).mean)
            for mode, nodes in enumerate(record.refits)
        ]
        gaps, matches = [], []
        for nodes in zip(*(mode.astype(np.float64) for mode in record.refits), strict=True):
            refit = Components(view, nodes)
            terms = [refit.read(mode, rows) for mode, rows in enumerate(nodes)]
            loadings, match = aligned(*([rows[:, :-1] for rows in side] for side in (own, terms)))
            for rows, matched in zip(terms, loadings, strict=True):
                rows[:, :-1] = matched
            gaps.append([abs(a - b) for a, b in zip(own, terms, strict=True)])
            matches.append(match)
        by_mode = [np.quantile(mode, 0.9, 0, method="weibull") for mode in zip(*gaps, strict=True)]
        return cls(by_mode, np.mean(matches, axis=0))


def aligned(own: Sequence[Array], others: Sequence[Array]) -> tuple[list[Array], Array]:
    """The `others` in the order and signs of `own`, and each component's product of cosines.

    Both have loadings of length 1 for each mode, and `others` has at least as many components.
    """
    from scipy.optimize import linear_sum_assignment

    cosines = np.array([a.T @ b for a, b in zip(own, others, strict=True)])
    rows, columns = linear_sum_assignment(abs(cosines).prod(axis=0), maximize=True)
    matched = cosines[:, rows, columns]
    signs = np.where(matched < 0, -1, 1)
    loadings = [mode[:, columns] * sign for mode, sign in zip(others, signs, strict=True)]
    return loadings, abs(matched).prod(axis=0)
