"""The filter of bscp-time: move each node to the entry's time, then take the step of bscp-plus.

The last mode is the clock, whose one node every entry shares.
"""

from functools import cache
from typing import Annotated, NamedTuple

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, Kernel, build, type_of
from cptool.kernels.plus.arguments import Batch, Nodes, Noise
from cptool.kernels.plus.filter import keep_learning
from cptool.kernels.plus.gaussian_node import (
    find_gains,
    find_slopes,
    is_started,
    kalman_step,
    start,
)
from cptool.kernels.plus.noise import is_delicate, level_of, predictive_variance, take_reading
from cptool.kernels.simd.pointers import node, row, stack
from cptool.kernels.simd.vector import load, store, zeros32
from cptool.kernels.time.tracking import (
    COUNTERS,
    LAST_TIME,
    SPREAD,
    Movement,
    advance,
    look_ahead,
    note_spread,
    open_step,
)

NOW, LATE = range(2)


class Asked(NamedTuple):
    """Cells in time order. Each gets a mean and a variance as the stream moves past its time."""

    cells: Annotated[Array, INDEX]
    time: Annotated[Array, NUMBERS]
    answers: Annotated[Array, MATRIX]


@cache
def time_filter_kernel(order: int, width: int) -> Kernel:
    """`order` counts the clock."""
    work_vectors, copied_vectors = 2 * order, order * (width + 1)

    def filter_in_time(
        model: Nodes,
        movements: tuple[Movement, ...],
        noise: Noise,
        batch: Batch,
        asked: Asked,
        present: Array,
    ) -> int:
        """As `plus.filter`. Returns how many of the asked cells it answered."""
        modes, size, like = model.tables, model.size, zeros32(width)
        index, value, time, scores = batch.cells, batch.value, batch.time, batch.scores
        nodes, anchors = stack(order, row(model.jitter, 0)), stack(order, row(model.jitter, 0))
        counters = row(movements[-1].dynamics, COUNTERS)
        work, copies = stack(work_vectors, like), stack(copied_vectors, like)
        gains, answered = work + order * width, 0
        for n in batch.visits:
            while answered < len(asked.time) and asked.time[answered] < time[n]:
                for k in range(order):
                    j = asked.cells[answered, k] if k < order - 1 else 0
                    nodes[k], when = copies + k * (width + 1) * width, asked.time[answered]
                    look_ahead(nodes[k], modes[k], movements[k], j, when, work, size, like)
                mean = find_slopes(nodes, order, size, work, like)
                variance = find_gains(nodes, order, size, work, gains, like)
                level = level_of(noise, row(asked.cells, answered))
                asked.answers[answered, 0] = mean
                asked.answers[answered, 1] = predictive_variance(level, variance)
                answered += 1

            late = time[n] < present[NOW]
            present[LATE] += late
            present[NOW] = max(present[NOW], time[n])
            for k in range(order):
                j = index[n, k] if k < order - 1 else 0
                this, track = node(modes[k], j), node(movements[k].tracks, j)
                if not is_started(this, like):
                    start(model, k, j, like)
                    store(node(movements[k].anchors, j), load(this, like))
                    open_step(this, track, time[n], size, like)
                elif time[n] > track[LAST_TIME] and not late:
                    advance(this, movements[k], j, time[n], work, size, like)
                nodes[k], anchors[k] = this, node(movements[k].anchors, j)
            if counters[SPREAD]:
                note_spread(counters, value[n] - find_slopes(anchors, order, size, work, like))
            level = level_of(noise, row(index, n))
            mean = find_slopes(nodes, order, size, work, like)
            variance = find_gains(nodes, order, size, work, gains, like)
            scores[n, 0], scores[n, 1] = mean, predictive_variance(level, variance)
            pull, root_weight = take_reading(noise, level, value[n], mean, variance, False)
            for k in range(order):
                kalman_step(nodes[k], gains + k * width, pull, root_weight, size, like)
                if is_delicate(level):
                    keep_learning(nodes[k], row(modes[k], 0), work + k * width, 0.0, size, like)
        return answered

    groups = Nodes, tuple[Movement, ...], Noise, Batch, Asked
    return build(filter_in_time, *(type_of(group, order) for group in groups), NUMBERS)
