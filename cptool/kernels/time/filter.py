"""The filter of bscp-time: move each node to the entry's time, then take the step of bscp-plus.

The last mode is the clock, whose one node every entry shares.
"""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, TABLE, Kernel, build, tables
from cptool.kernels.plus.filter import VISITS, is_delicate, keep_learning
from cptool.kernels.plus.gaussian_node import (
    find_gains,
    find_slopes,
    is_started,
    kalman_step,
    start,
)
from cptool.kernels.plus.noise import level_of, predictive_variance, take_reading
from cptool.kernels.simd.pointers import node, row, stack
from cptool.kernels.simd.vector import load, store, zeros32
from cptool.kernels.time.tracking import LAST_TIME, advance, look_ahead, open_step

NOW, LATE = range(2)


@cache
def time_filter_kernel(order: int, width: int) -> Kernel:
    """`order` counts the clock."""
    work_vectors, copied_vectors = 2 * order, order * (width + 1)

    def filter_in_time(
        modes: tuple[Array, ...],
        anchors: tuple[Array, ...],
        tracks: tuple[Array, ...],
        dynamics: tuple[Array, ...],
        present: Array,
        jitter: Array,
        levels: Array,
        index: Array,
        value: Array,
        time: Array,
        visits: Array,
        scores: Array,
        asked_index: Array,
        asked_time: Array,
        answers: Array,
        size: int,
        seed: int,
        case: int,
        variable_mode: int,
        learns_noise: bool,
    ) -> int:
        """As `plus.filter`. Asked cells, which are in time order, get a mean and a variance
        in `answers` as the stream moves past their time. Returns how many did."""
        like = zeros32(width)
        nodes = stack(order, row(jitter, 0))
        work, copies = stack(work_vectors, like), stack(copied_vectors, like)
        gains, answered = work + order * width, 0
        for n in visits:
            while answered < len(asked_time) and asked_time[answered] < time[n]:
                for k in range(order):
                    j = asked_index[answered, k] if k < order - 1 else 0
                    nodes[k], when = copies + k * (width + 1) * width, asked_time[answered]
                    look_ahead(
                        nodes[k],
                        modes[k],
                        anchors[k],
                        tracks[k],
                        dynamics[k],
                        j,
                        when,
                        work,
                        size,
                        like,
                    )
                mean = find_slopes(nodes, order, size, work, like)
                variance = find_gains(nodes, order, size, work, gains, like)
                level = level_of(levels, row(asked_index, answered), variable_mode)
                answers[answered, 0] = mean
                answers[answered, 1] = predictive_variance(level, variance)
                answered += 1

            late = time[n] < present[NOW]
            present[LATE] += late
            present[NOW] = max(present[NOW], time[n])
            for k in range(order):
                j = index[n, k] if k < order - 1 else 0
                this, anchor, track = node(modes[k], j), node(anchors[k], j), node(tracks[k], j)
                if not is_started(this, like):
                    start(modes[k], jitter, seed, k, j, size, like)
                    store(anchor, load(this, like))
                    open_step(this, track, time[n], size, like)
                elif time[n] > track[LAST_TIME] and not late:
                    advance(this, anchor, track, dynamics[k], time[n], work, size, like)
                nodes[k] = this
            level = level_of(levels, row(index, n), variable_mode)
            mean = find_slopes(nodes, order, size, work, like)
            variance = find_gains(nodes, order, size, work, gains, like)
            scores[n, 0], scores[n, 1] = mean, predictive_variance(level, variance)
            pull, root_weight = take_reading(
                case, learns_noise, value[n], mean, variance, level, False
            )
            for k in range(order):
                kalman_step(nodes[k], gains + k * width, pull, root_weight, size, like)
                if is_delicate(level):
                    keep_learning(nodes[k], row(modes[k], 0), work + k * width, 0.0, size, like)
        return answered

    state = (
        tables(order),
        tables(order),
        tables(order, MATRIX),
        tables(order, MATRIX),
        NUMBERS,
        TABLE,
        MATRIX,
    )
    data = (INDEX, NUMBERS, NUMBERS, VISITS, TABLE, INDEX, NUMBERS, MATRIX)
    return build(filter_in_time, *state, *data, *[types.int64] * 4, types.boolean)
