"""The nodes of every mode, with full covariances, and the priors that they stand under."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from cptool.entries import Array
from cptool.kernels.plus.arguments import Nodes
from cptool.kernels.plus.filter import moments_kernel
from cptool.kernels.plus.priors import second_moments_kernel, swap_kernel
from cptool.kernels.seeding import uniform_starts
from cptool.kernels.simd.vector import padded
from cptool.methods.contract import State
from cptool.methods.plus import tuning
from cptool.methods.posterior import Gaussians
from cptool.methods.shared.node_table import NodeTable

_NO_VARIANCE = 1e-12  # pins biases at zero, in a covariance that can still be inverted


def starting_means(order: int, rank: int) -> Array:
    """Prior means, (order, rank + 1), that give each component a job from the start.

    A product of several factors near zero has no slope and learns nothing. So a component starts
    near zero in no mode, one mode or two, and near 1 in the rest.
    """
    modes = range(order)
    pairs = itertools.cycle(itertools.combinations(modes, 2))
    # With two modes the biases cover the main effects, and the pair needs all it can get.
    singles = itertools.combinations(modes, 1) if order > 2 else ()
    jobs = itertools.chain([()], singles, pairs)
    means = np.ones((order, rank + 1))
    for component, near_zero in zip(range(rank), jobs, strict=False):
        means[list(near_zero), component] = 0
    means[:, rank] = 0
    return means


class FullNodes:
    """See `kernels.gaussian_node` for the layout of a table. A `clock` is one more mode, near 1."""

    def __init__(
        self, order: int, rank: int, seed: int, clock: bool = False, biases: bool = True
    ) -> None:
        self.bias_variance = tuning.BIAS_VARIANCE if biases else _NO_VARIANCE
        self.order, self.rank, self.seed = order + clock, rank, seed
        self.size = rank + 1
        self.width = padded(self.size)
        self.tables = [NodeTable((self.size + 1) * self.width) for _ in range(self.order)]
        self.rows = tuple(table.rows for table in self.tables)
        self.jitter = np.zeros((self.order, self.width), np.float32)
        self._start_mean = starting_means(order, rank)
        self._start_covariance = np.diag([tuning.FACTOR_VARIANCE] * rank + [self.bias_variance])
        if clock:
            self._start_mean = np.vstack([self._start_mean, np.arange(self.size) < rank])
        for mode in range(self.order):
            self.set_prior(mode, *self.starting_prior(mode), tuning.JITTER * (mode < order))

    def grow(self, shape: tuple[int, ...]) -> None:
        for table, size in zip(self.tables, shape, strict=True):
            table.grow(size)
        self.rows = tuple(table.rows for table in self.tables)

    def for_kernel(self) -> Nodes:
        return Nodes(tables=self.rows, jitter=self.jitter, size=self.size, seed=self.seed)

    def blocks(self, rows: Array) -> Array:
        """A view of node rows in which [j, 0] is a mean and [j, 1:] a covariance."""
        return rows.reshape(len(rows), self.size + 1, self.width)[:, :, : self.size]

    def moments(
        self, modes: tuple[Array, ...], index: Array, variance: bool
    ) -> tuple[Array, Array]:
        """The mean of f in cells that index these tables, and its variance or an empty array."""
        means, variances = np.empty(len(index)), np.empty(len(index) if variance else 0)
        moments_kernel(self.order, self.width)(modes, index, self.size, means, variances)
        return means, variances

    def gaussians(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        table = self.tables[mode]
        started = table.take(index, slice(self.width, self.width + 1))[:, 0] != 0
        index = np.where(started, index, -1)
        if not covariance:
            return Gaussians(table.take(index, slice(self.size)).astype(np.float64), None)
        blocks = self.blocks(table.take(index)).astype(np.float64)
        return Gaussians(blocks[:, 0], blocks[:, 1:])

    def starting_prior(self, mode: int) -> tuple[Array, Array]:
        return self._start_mean[mode], self._start_covariance.copy()

    def set_prior(self, mode: int, mean: Array, covariance: Array, jitter: Array | float) -> None:
        """For nodes to come. Those that exist keep the prior that they had."""
        prior = self.blocks(self.tables[mode].rows)[0]
        prior[0], prior[1:] = mean, covariance
        self.jitter[mode, : self.rank] = jitter

    def swap_prior(
        self, mode: int, mean: Array, covariance: Array, jitter: Array | float, keep: float = 1.0
    ) -> None:
        """For all nodes, which keep the share `keep` of their evidence."""
        rows = self.tables[mode].rows
        earlier, earlier_jitter = rows[0].copy(), self.jitter[mode].copy()
        self.set_prior(mode, mean, covariance, jitter)
        old, new = self._natural(np.array([earlier, rows[0]]), [earlier_jitter, self.jitter[mode]])
        swap_kernel(self.width)(rows, old, new, keep, self.seed, mode, self.size)

    def natural_prior(self, mode: int) -> Array:
        natural: Array = self._natural(self.tables[mode].rows[:1], [self.jitter[mode]])[0]
        return natural

    def _natural(self, rows: Array, jitters: list[Array]) -> Array:
        priors = self.blocks(rows).astype(np.float64)
        natural = np.zeros((len(rows), self.size + 2, self.width))
        natural[:, 1:-1, : self.size] = precisions = np.linalg.inv(priors[:, 1:])
        natural[:, :1, : self.size] = priors[:, :1] @ precisions
        natural[:, -1] = jitters
        return natural

    def population(self, mode: int) -> tuple[int, Array, Array]:
        """The number of started nodes, and the mean and covariance of a draw from a random one."""
        sums = np.zeros((self.size + 1, self.width))
        count = second_moments_kernel(self.width)(self.tables[mode].rows, self.size, sums)
        moments = sums[:, : self.size] / max(count, 1)
        return count, moments[0], moments[1:] - moments[0, :, None] * moments[0]

    def learned_prior(self, mode: int) -> tuple[Array, Array] | None:
        """The prior that fits the mode's nodes, unless they are too few to tell."""
        count, mean, covariance = self.population(mode)
        if count < tuning.FEWEST_NODES:
            return None
        blend = count / (count + tuning.STARTING_PRIOR_NODES)
        return mean, blend * covariance + (1 - blend) * self._start_covariance

    def relearn_prior(self, mode: int, unexplained: float) -> None:
        """While much is unexplained, factors near 1 keep room to take part in a higher product."""
        if prior := self.learned_prior(mode):
            mean, covariance = prior
            room = np.diag(tuning.ROOM_TO_EXPLORE * unexplained * self._start_mean[mode])
            self.swap_prior(
                mode, mean, covariance + room, tuning.JITTER_KEPT * self.jitter[mode, : self.rank]
            )

    def components_between(self, mode: int, other: int) -> Array:
        """The components that start as an interaction of these two modes."""
        return np.flatnonzero(~self._start_mean[[mode, other], : self.rank].any(axis=0))

    def suggest(self, mode: int, index: Array, components: Array, means: Array) -> None:
        """Start nodes as if they had seen evidence, as strong as the prior, for these means."""
        blocks = self.blocks(self.tables[mode].rows)
        rows = index[:, None] + 1
        blocks[index + 1] = blocks[0]
        blocks[index + 1, 0, :-1] += self.jitter[mode, : self.rank] * self._offsets(mode)[index]
        blocks[rows, 0, components] = blocks[rows, 0, components] / 2 + means
        blocks[rows, 1 + components, components] /= 2

    def _offsets(self, mode: int) -> Array:
        """What `kernels.gaussian_node.draw_offset` draws, for every node."""
        nodes = range(len(self.tables[mode]))
        return math.sqrt(12) * (uniform_starts(self.seed, mode, nodes, self.rank) - 0.5)

    def hold_factors(self) -> None:
        """Let only biases learn, until `change_units`: factors at exactly zero have no slope."""
        for mode in range(self.order):
            self.set_prior(mode, np.zeros(self.size), self.starting_prior(mode)[1], 0)

    def convert(self, rows: Array, ratio: float, shift: float) -> Array:
        """Turn f into ratio * f + shift in a node table, and return each coordinate's factor."""
        factor = np.append(np.full(self.rank, ratio ** (1 / self.order)), ratio)
        blocks = self.blocks(rows)
        blocks *= np.outer(np.append(1, factor), factor).astype(np.float32)
        blocks[blocks.any(axis=(1, 2)), 0, -1] += shift / self.order
        return factor

    def change_units(self, ratio: float, shift: float) -> None:
        """`convert` every mode, and return to the starting prior, which is made for such units.

        If the values turn out to be more spread than they seemed, past evidence counts for less.
        """
        for mode, rows in enumerate(self.rows):
            self.jitter[mode] *= self.convert(rows, ratio, shift)[0]
            self.swap_prior(
                mode, *self.starting_prior(mode), tuning.JITTER, keep=min(ratio, 1) ** 2
            )

    def strengths(self) -> Array:
        """The mean square of each component's part in f, over all cells."""
        squares = [
            np.square(rows[1:, : self.rank]).sum(axis=0) / max(count, 1)
            for rows, count in zip(self.rows, self.started(), strict=True)
        ]
        return np.prod(squares, axis=0)

    def started(self) -> list[int]:
        """The nodes in each mode that an entry has reached."""
        return [int(np.count_nonzero(rows[1:, self.width])) for rows in self.rows]

    def restart_components(self, components: Array) -> None:
        """Give components their starting prior back, but at zero in one mode so that f stays."""
        largest = np.argmax(self.started())
        for mode, table in enumerate(self.tables):
            blocks = self.blocks(table.rows)
            started = np.flatnonzero(blocks[:, 1, 0])[:, None]
            blocks[:, :, components] = blocks[:, 1 + components] = 0
            blocks[started, 1 + components, components] = tuning.FACTOR_VARIANCE
            if mode != largest:
                self.jitter[mode, components] = tuning.JITTER
                offsets = tuning.JITTER * self._offsets(mode)[started[1:] - 1, components]
                blocks[started, 0, components] = self._start_mean[mode, components]
                blocks[started[1:], 0, components] += offsets

    def state(self) -> State:
        rows = {f"nodes{mode}": table.rows for mode, table in enumerate(self.tables)}
        return rows | {"jitter": self.jitter}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.jitter[:] = state["jitter"]
        for mode, table in enumerate(self.tables):
            table.restore(state[f"nodes{mode}"])
        self.rows = tuple(table.rows for table in self.tables)
