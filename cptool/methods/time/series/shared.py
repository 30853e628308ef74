"""The factors that series share: CP nodes that stand still, and a clock that moves."""

import numpy as np

from cptool.entries import Array
from cptool.methods.time.series import tuning
from cptool.methods.time.series.draws import (
    Random,
    draw_vectors,
    links_of,
    persistence,
    squares,
    triangle,
)


class Shared:
    """A series' loadings are the product of its nodes. The clock has variance 1 at rest."""

    def __init__(self, rng: Random, index: Array, gaps: Array, size: int) -> None:
        self._rng, self._index, self._gaps = rng, index, gaps
        spread = tuning.FIRST_LOADING ** (1 / index.shape[1])
        self.nodes: list[Array] = [
            spread * rng.standard_normal((n + 1, size)) for n in index.max(axis=0)
        ]
        self.kept = np.linspace(0.95, 0.5, size)  # unlike, which tells the factors apart
        self.clock: Array = np.zeros((len(gaps), size), np.float32)

    def loadings(self, without: int | None = None) -> Array:
        product = np.ones((len(self._index), len(self.kept)), np.float32)
        for mode, nodes in enumerate(self.nodes):
            if mode != without:
                product *= nodes[self._index[:, mode]]
        return product

    def prune(self, weights: Array) -> None:
        """Drop the factors that one step's readings, and those near it, can hardly see."""
        seen = weights.mean(axis=1) @ np.square(self.loadings()) * (1 + self.kept) / (1 - self.kept)
        live = seen >= min(tuning.LEAST_SEEN, seen.max())
        self.nodes, self.clock = [nodes[:, live] for nodes in self.nodes], self.clock[:, live]
        self.kept = self.kept[live]

    def draw(self, weights: Array, weighted: Array) -> Array:
        """From each cell's precision and that times its value. Returns the part in each cell."""
        rng, loadings, size = self._rng, self.loadings(), len(self.kept)
        links = links_of(self.kept, self._gaps)
        clock = draw_vectors(
            rng, weights.T @ squares(loadings), weighted.T @ loadings, np.eye(size), links
        )
        self.kept, variance = persistence(clock, self._gaps)
        self.clock = clock / np.sqrt(variance, dtype=np.float32)
        self.nodes[0] = self.nodes[0] * np.sqrt(variance)
        precisions, targets = weights @ squares(self.clock), weighted @ self.clock
        for mode, column in enumerate(self._index.T):
            others, nodes = self.loadings(without=mode), self.nodes[mode]
            sums = np.zeros((len(nodes), len(triangle(size)[0]) + size), np.float32)
            np.add.at(sums, column, np.hstack([precisions * squares(others), targets * others]))
            prior = np.diag(1 / (np.mean(nodes**2, axis=0, dtype=float) + tuning.LEAST_LOADING))
            self.nodes[mode] = draw_vectors(rng, sums[:, :-size], sums[:, -size:], prior)
        part: Array = self.loadings() @ self.clock.T
        return part
