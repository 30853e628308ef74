"""The priors of a fit: learned from each mode's nodes and their features, or drawn given them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.methods.plus import tuning
from cptool.methods.plus.full_nodes import FullNodes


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


class Priors:
    """`features` has, for some modes, a row of numbers for each node."""

    def __init__(
        self, factors: FullNodes, counts: Sequence[Array], features: Mapping[int, Array]
    ) -> None:
        self.factors, self.seen = factors, [np.flatnonzero(count) for count in counts]
        self.regressions = {
            mode: Regression(rows, self.seen[mode])
            for mode, rows in features.items()
            if len(self.seen[mode]) >= tuning.FEWEST_NODES
        }
        self.shifts: dict[int, Array] = {}

    def _means(self, mode: int) -> Array:
        return self.factors.rows[mode][self.seen[mode] + 1, : self.factors.size].astype(float)

    def learned(self, mode: int) -> Prior | None:
        """The best for nodes that are Gaussians, unless they are too few to tell."""
        if not (found := self.factors.learned_prior(mode)):
            return None
        if mode not in self.regressions:
            return Prior(*found)
        mean, covariance = found
        count = len(self.seen[mode])
        blend = count / (count + tuning.STARTING_PRIOR_NODES)
        self.shifts[mode], explained = self.regressions[mode].fit(
            self._means(mode), covariance / blend
        )
        return Prior(mean, covariance - blend * explained, self.shifts[mode])

    def drawn(self, mode: int, rng: np.random.Generator) -> Prior:
        """A draw, given nodes that are points."""
        points, size = self._means(mode), self.factors.size
        count, centre = len(points), points.mean(axis=0)
        scatter = (points - centre).T @ (points - centre)
        full = count >= tuning.NODES_PER_FULL_COLUMN * size
        weight = size if full else tuning.DRAWN_PRIOR_NODES
        scatter += weight * tuning.DRAWN_VARIANCE * np.eye(size)
        if mode in self.regressions:
            self.shifts[mode], explained = self.regressions[mode].fit(points, scatter / count)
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
        return Prior(mean, covariance, self.shifts.get(mode))

    def place_unseen(self) -> None:
        """Give the nodes that have only features the prior that follows from those."""
        for mode, shifts in self.shifts.items():
            blocks = self.factors.blocks(self.factors.rows[mode])
            unseen = np.delete(np.arange(len(shifts)), self.seen[mode])
            blocks[unseen + 1] = blocks[0]
            blocks[unseen + 1, 0] += shifts[unseen]
