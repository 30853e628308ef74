"""The filter of bscp-plus: a Kalman step on the model linearised at the nodes' means."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import (
    INDEX,
    NUMBERS,
    Kernel,
    build,
    helper,
    tables,
    type_of,
    unchecked,
)
from cptool.kernels.plus import tuning
from cptool.kernels.plus.arguments import Batch, Nodes, Noise
from cptool.kernels.plus.gaussian_node import (
    fetch,
    find_gains,
    find_slopes,
    is_started,
    kalman_step,
    node_or_prior,
    revert,
    start,
)
from cptool.kernels.plus.noise import (
    is_delicate,
    level_of,
    noise_variance,
    predictive_variance,
    take_reading,
)
from cptool.kernels.simd.linalg import combine_rows
from cptool.kernels.simd.pointers import Pointer, node, node_or_unseen, prefetch, row, stack
from cptool.kernels.simd.vector import Vec, load, total, width_of, zeros32

_ROUNDING = 1e-7  # of a covariance, in float32
_AHEAD = 4


@helper
def _least_variance(level: Pointer, position: int, explore_until: int) -> float:
    """The floor on a node's z'P z. It is 0 for most entries, since checking it takes time."""
    exploring = position < explore_until
    every = tuning.EXPLORING_CHECK_EVERY if exploring else tuning.CHECK_EVERY
    if position & (every - 1) and not is_delicate(level):
        return 0.0
    # The more is still unexplained, the more a node stays open to change.
    noise = noise_variance(level)
    return noise * (tuning.LEAST_GAIN + exploring * tuning.EXPLORING_GAIN * min(noise, 1.0))


@helper
def keep_learning(
    node: Pointer, prior: Pointer, slope: Pointer, least: float, size: int, like: Vec
) -> None:
    """Give back a little of the prior's freedom to a node whose z'P z is below `least`.

    A busy node would otherwise freeze on what its partners looked like at the start, and after
    millions of entries its covariance would turn indefinite in float32.
    """
    width, z = width_of(like), load(slope, like)
    own = total((combine_rows(node + width, slope, size, like) - z * _ROUNDING) * z)
    if own < least:
        free = total(combine_rows(prior + width, slope, size, like) * z)
        lost = min(max((least - own) / (2 * free), _ROUNDING), tuning.MOST_REVERSION)
        revert(node, prior, 1 - lost, size, like)


@cache
def filter_kernel(order: int, width: int) -> Kernel:
    work_vectors = 2 * order

    def filter_entries(model: Nodes, noise: Noise, batch: Batch, seen: int, explore: int) -> None:
        """Learn a batch that follows `seen` entries. The stream's first `explore` entries explore.

        Each entry's step is put off until the next entry has been looked at, unless they share a
        node. The result is the same, and the processor has work to do while it waits for divisions.
        """
        modes, jitter, size, like = model.tables, model.jitter, model.size, zeros32(width)
        index, value, visits, scores = batch.cells, batch.value, batch.visits, batch.scores
        nodes, work = stack(order, row(jitter, 0)), stack(work_vectors, like)
        due_nodes, due_work = stack(order, row(jitter, 0)), stack(work_vectors, like)
        turn, due, last = 0, False, len(visits) - 1
        pull = root_weight = np.float32(0)
        mean = variance = least = 0.0
        while turn <= last or due:
            n, soon = visits[min(turn, last)], visits[min(turn + _AHEAD, last)]
            later = visits[min(turn + 4 * _AHEAD, last)]
            prefetch(row(index, later))
            prefetch(row(value, later))
            prefetch(row(scores, later))
            ready = turn <= last
            for k in range(order):
                fetch(node(modes[k], index[soon, k]), size, like)
                nodes[k] = node(modes[k], index[n, k])
                if not is_started(nodes[k], like):
                    start(model, k, index[n, k], like)
                ready &= not due or index[n, k] != index[visits[max(turn - 1, 0)], k]
            if ready:
                mean = find_slopes(nodes, order, size, work, like)
                variance = find_gains(nodes, order, size, work, work + order * width, like)
            if due:
                for k in range(order):
                    kalman_step(
                        due_nodes[k], due_work + (order + k) * width, pull, root_weight, size, like
                    )
                for k in range(order if least > 0 else 0):
                    keep_learning(
                        due_nodes[k], row(modes[k], 0), due_work + k * width, least, size, like
                    )
            due = ready
            if ready:
                level = level_of(noise, row(index, n))
                scores[n, 0], scores[n, 1] = mean, predictive_variance(level, variance)
                # Static nodes are asked about all of the stream, so intervals need hindsight.
                pull, root_weight = take_reading(noise, level, value[n], mean, variance, True)
                least = _least_variance(level, seen + turn, explore)
                nodes, due_nodes, work, due_work = due_nodes, nodes, due_work, work
                turn += 1

    groups = type_of(Nodes, order), type_of(Noise), type_of(Batch)
    return build(filter_entries, *groups, types.int64, types.int64)


@cache
def one_entry_kernel(order: int, width: int) -> Kernel:
    return unchecked(filter_kernel(order, width))


@cache
def moments_kernel(order: int, width: int) -> Kernel:
    def predict_moments(
        modes: tuple[Array, ...], index: Array, size: int, means: Array, variances: Array
    ) -> None:
        """The mean of f in each cell, and its linearised variance unless `variances` is empty."""
        like = zeros32(width)
        nodes = stack(order, row(modes[0], 0))
        slopes, gains = stack(order, like), stack(order, like)
        rows_needed = size if len(variances) else 1
        for n in range(len(index)):
            soon = min(n + 2 * _AHEAD, len(index) - 1)
            for k in range(order):
                fetch(node_or_unseen(modes[k], index[soon, k]), rows_needed, like)
                nodes[k] = node_or_prior(modes[k], index[n, k], like)
            means[n] = find_slopes(nodes, order, size, slopes, like)
            if len(variances):
                variances[n] = find_gains(nodes, order, size, slopes, gains, like)

    return build(predict_moments, tables(order), INDEX, types.int64, NUMBERS, NUMBERS)


@cache
def one_mean_kernel(order: int, width: int) -> Kernel:
    def predict_one_mean(modes: tuple[Array, ...], index: tuple[int, ...], size: int) -> float:
        like = zeros32(width)
        nodes, slopes = stack(order, row(modes[0], 0)), stack(order, like)
        for k in range(order):
            nodes[k] = node_or_prior(modes[k], index[k], like)
        return find_slopes(nodes, order, size, slopes, like)

    arguments = (tables(order), types.UniTuple(types.int64, order), types.int64)
    return unchecked(build(predict_one_mean, *arguments))
