"""The priors of a fit: learned from each mode's nodes and their features, or drawn given them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.plus import tuning
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.presence.alternating import factors_of
from cptool.methods.presence.presence import is_sparse
from cptool.methods.presence.search import cost_of

Features = Mapping[int, Array]
"""For some modes, a row of numbers for each node."""


class Prior(NamedTuple):
    """Each node's prior mean is the mode's plus its row of `shifts`, if there are any."""

    mean: Array
    covariance: Array
    shifts: Array | None = None


class Regression:
    """Of nodes on their features. Each feature's ridge is learned, so a useless one drops out."""

    def __init__(self, features: Array, seen: Array) -> None:
        known = features[seen]
        self.features = (features - known.mean(axis=0, dtype=float)).astype(np.float32)
        self.seen, known = seen, self.features[seen]
        self.gram = (known.T @ known).astype(float)
        self.least = (self.gram.diagonal() + 1e-6) * tuning.LEAST_RIDGE / len(seen)
        self.ridge = self.least * tuning.STARTING_RIDGE / tuning.LEAST_RIDGE

    def fit(self, means: Array, covariance: Array) -> tuple[Array, Array]:
        """Each node's shift, and the covariance that explains of nodes with this `covariance`."""
        targets = np.zeros((len(self.features), means.shape[1]), np.float32)
        targets[self.seen] = means - means.mean(axis=0)
        cross = self.features.T @ targets
        inverse = np.linalg.inv(self.gram + np.diag(self.ridge))
        weights = inverse @ cross
        explained = cross.T @ weights / len(self.seen)
        explained = (explained + explained.T) / 2
        squares = np.sum(weights * np.linalg.solve(covariance - explained, weights.T).T, axis=1)
        self.ridge = np.maximum(1 / (squares / len(covariance) + inverse.diagonal()), self.least)
        return self.features @ weights.astype(np.float32), explained


def presence_features(parts: Sequence[Entries], counts: Sequence[Array], seed: int) -> Features:
    """Nodes that meet the same partners tend to be alike. Empty if that is unlikely or costly."""
    modes = [k for k, it in enumerate(counts) if np.count_nonzero(it) >= tuning.PRESENCE_NODES]
    shape, entries = [len(counts[k]) for k in modes], int(counts[0].sum())
    costly = (
        cost_of(entries, len(modes)) > tuning.MOST_FOR_PRESENCE
        or sum(shape) > tuning.MANY_FOR_A_FIT
    )
    if len(modes) < 2 or costly or not is_sparse(entries, shape):
        return {}
    index = np.concatenate([part.index[:, modes] for part in parts])
    tables, _ = factors_of(index, shape, seed, tuning.PRESENCE_WIDTH)
    # A row's length grows with the node's count, which is better given by itself.
    directions = (it / (np.linalg.norm(it, axis=1, keepdims=True) + 1e-9) for it in tables)
    return {
        mode: np.column_stack([rows, np.log1p(counts[mode], dtype=np.float32)])
        for mode, rows in zip(modes, directions, strict=True)
    }


class Priors:
    """Each of the `features` adds its columns to those of its modes."""

    def __init__(self, factors: FullNodes, counts: Sequence[Array], *features: Features) -> None:
        self.factors, self.seen = factors, [np.flatnonzero(count) for count in counts]
        self._regressions = {
            mode: Regression(np.hstack(columns), seen)
            for mode, seen in enumerate(self.seen)
            if (columns := [kind[mode] for kind in features if mode in kind])
            and len(seen) >= tuning.FEWEST_NODES
        }

    def _means(self, mode: int) -> Array:
        return self.factors.rows[mode][self.seen[mode] + 1, : self.factors.size].astype(float)

    def learned(self, mode: int) -> Prior | None:
        """The best for nodes that are Gaussians, unless they are too few to tell."""
        if not (found := self.factors.learned_prior(mode)):
            return None
        if mode not in self._regressions:
            return Prior(*found)
        (mean, covariance), count = found, len(self.seen[mode])
        share = count / (count + tuning.STARTING_PRIOR_NODES)
        shifts, explained = self._regressions[mode].fit(self._means(mode), covariance / share)
        return Prior(mean, covariance - share * explained, shifts)

    def drawn(self, mode: int, rng: np.random.Generator) -> Prior:
        """A draw, given nodes that are points."""
        points, size = self._means(mode), self.factors.size
        count, centre = len(points), points.mean(axis=0)
        scatter = (points - centre).T @ (points - centre)
        full = count >= tuning.NODES_PER_FULL_COLUMN * size
        weight = size if full else tuning.DRAWN_PRIOR_NODES
        scatter += weight * tuning.DRAWN_VARIANCE * np.eye(size)
        shifts = None
        if regression := self._regressions.get(mode):
            shifts, explained = regression.fit(points, scatter / count)
            scatter -= count * explained
        # Bartlett's draw of a Wishart precision, or of its diagonal alone.
        root = np.diag(np.sqrt(rng.chisquare(count + weight - 1 - full * np.arange(size))))
        if full:
            root += np.triu(rng.standard_normal((size, size)), 1)
            spread = np.linalg.cholesky(scatter) @ np.linalg.inv(root)
        else:
            spread = np.diag(np.sqrt(scatter.diagonal()) / root.diagonal())
        covariance = spread @ spread.T
        # The mean's own prior is the starting one, with a variance of 1.
        start = self.factors.starting_prior(mode)[0] + rng.standard_normal(size)
        centre += spread @ rng.standard_normal(size) / np.sqrt(count)
        mean = start + np.linalg.solve(np.eye(size) + covariance / count, centre - start)
        return Prior(mean, covariance, shifts)

    def widen(self) -> None:
        """For ids to come, whose prior cannot count on features."""
        for mode in self._regressions:
            if found := self.factors.learned_prior(mode):
                self.factors.set_prior(mode, *found, 0)
