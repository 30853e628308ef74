"""Starting points for factors and priors, from the first batch.

Between two large modes, a filter spends most of a stream finding directions from a random start.
Nodes that meet the same partners, or agree about them, tend to be alike, so leading singular
vectors start much closer. Where the batch says nothing they are as good as any random start.
"""

from collections.abc import Callable

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.plus.pattern import spread_kernel
from cptool.kernels.simd.vector import padded
from cptool.methods.plus import tuning
from cptool.methods.plus.full_nodes import FullNodes


def give_head_start(factors: FullNodes, batch: Entries, counts: list[Array]) -> None:
    """Shift the second largest mode, which has the entries to overrule a poor start."""
    sizes = [np.count_nonzero(count) for count in counts]
    other, mode = np.argsort(np.negative(sizes), kind="stable")[:2].tolist()
    components = factors.components_between(mode, other)
    most = len(batch) / tuning.HEAD_START_ENTRIES_PER_NODE
    if len(components) and tuning.HEAD_START_NODES <= sizes[mode] <= most:
        start = np.random.default_rng(factors.seed).normal(
            size=(len(counts[mode]), padded(len(components) + 1))
        )
        vectors = _singular_vectors(batch, counts, mode, other, start)[:, 1 : len(components) + 1]
        vectors /= np.sqrt(np.average(vectors**2, axis=0, weights=counts[mode]) + 1e-30)
        present = np.flatnonzero(counts[mode])
        factors.suggest(mode, present, components, tuning.HEAD_START * vectors[present])


def bias_variances(batch: Entries, counts: list[Array]) -> Array:
    """The share of the values' variance that each mode's biases explain (MacKay's updates)."""
    residual = (batch.value - batch.value.mean()) / (batch.value.std() or 1)
    biases = [np.zeros(len(count)) for count in counts]
    usual, weight = tuning.USUAL_BIAS_SHARE / batch.order, tuning.USUAL_BIAS_NODES
    variances, noise = np.full(batch.order, usual), 1 - tuning.USUAL_BIAS_SHARE
    for _ in range(tuning.BIAS_ROUNDS):
        free = float(len(batch))
        for mode, column in enumerate(batch.index.T):
            count, shrunk = counts[mode], counts[mode] + noise / variances[mode]
            bias = (np.bincount(column, residual) + count * biases[mode]) / shrunk
            residual -= (bias - biases[mode])[column]
            biases[mode], determined = bias, np.sum(count / shrunk)
            variances[mode] = (np.square(bias).sum() + weight * usual) / (determined + weight)
            free -= determined
        noise = (np.square(residual).sum() + 1) / (max(free, 0) + 1)
    return variances


def _residuals(batch: Entries, counts: list[Array]) -> Array:
    """Values less rough biases, with a deviation of 1 and no extremes."""
    residual = batch.value - batch.value.mean()
    for column, count in zip(batch.index.T, counts, strict=True):
        residual -= (np.bincount(column, residual) / (count + tuning.BIAS_SHRINKAGE))[column]
    return (residual / (residual.std() or 1)).clip(-tuning.MOST_RESIDUAL, tuning.MOST_RESIDUAL)


def _singular_vectors(
    batch: Entries, counts: list[Array], mode: int, other: int, vectors: Array
) -> Array:
    """Of the pattern and the residuals side by side, by subspace iteration from `vectors`.

    The first only tells how often each node is seen.
    """
    # Adding the mean count keeps rarely seen nodes from taking the vectors over.
    damping = [1 / (it + it[it > 0].mean()).astype(np.float32)[:, None] for it in counts]
    spread, root = spread_kernel(vectors.shape[1]), np.sqrt(damping[mode])
    matrices = np.ones(len(batch)), tuning.RESIDUAL_WEIGHT * _residuals(batch, counts)

    def multiply(columns: Array) -> Array:
        source = np.multiply(columns, root, order="C", dtype=np.float32)
        back = np.zeros_like(source)
        for weight in matrices:
            there = np.zeros((len(counts[other]), columns.shape[1]), np.float32)
            spread(batch.index, weight, source, mode, there, other)
            there *= damping[other]
            spread(batch.index, weight, there, other, back, mode)
        return back * root

    vectors[:, 0] = np.sqrt(counts[mode])
    for _ in range(tuning.HEAD_START_ITERATIONS):
        vectors = _chebyshev_cubic(multiply, np.linalg.qr(vectors).Q)
    return np.linalg.qr(vectors).Q * root


def _chebyshev_cubic(multiply: Callable[[Array], Array], basis: Array) -> Array:
    """Boost what lies above the basis's least eigenvalue, far more than three products would."""
    image = multiply(basis)
    half = max(np.sum(basis * image, axis=0).min() / 2, 1e-3)
    before, now = basis, image / half - basis
    for _ in range(2):
        before, now = now, 2 * (multiply(now) / half - now) - before
    return now
