"""A node with a full covariance, as bscp-plus and its relatives keep it.

    f = sum_r prod_k u_k[r] + sum_k bias_k

A node is x = (u, bias), of `size` = rank + 1 numbers. Its row is the mean and then the `size` rows
of the covariance, each one vector wide. Row 0 of a table is the mode's prior. A node that no entry
has reached is all zero, and counts as that prior.
"""

import math

from cptool.entries import Array
from cptool.kernels.compiler import helper
from cptool.kernels.plus.arguments import Nodes
from cptool.kernels.seeding import node_key, uniform
from cptool.kernels.simd.linalg import combine_rows, copy_rows
from cptool.kernels.simd.pointers import Pointer, node_or_unseen, prefetch, row
from cptool.kernels.simd.vector import Vec, fill, lane_numbers, load, store, total, where, width_of

_FLOATS_PER_LINE = 16
_MOST_LINES_AHEAD = 20  # the hardware follows a longer row by itself


@helper
def is_started(node: Pointer, like: Vec) -> bool:
    return node[width_of(like)] != 0


@helper
def node_or_prior(table: Array, index: int, like: Vec) -> Pointer:
    node = node_or_unseen(table, index)
    return node if is_started(node, like) else row(table, 0)


@helper
def fetch(node: Pointer, size: int, like: Vec) -> None:
    length = min((size + 1) * width_of(like), _MOST_LINES_AHEAD * _FLOATS_PER_LINE)
    for offset in range(0, length, _FLOATS_PER_LINE):
        prefetch(node + offset)


@helper
def draw_offset(offset: Pointer, seed: int, mode: int, index: int, size: int, like: Vec) -> Vec:
    """A node's own random numbers, of deviation 1. Times the mode's jitter, they shift its prior
    mean, which tells the components apart."""
    key = node_key(seed, mode, index)
    store(offset, fill(0, like))
    for r in range(size - 1):
        offset[r] = math.sqrt(12.0) * (uniform(key, r) - 0.5)
    return load(offset, like)


@helper
def start(nodes: Nodes, mode: int, index: int, like: Vec) -> None:
    table, size, jitter = nodes.tables[mode], nodes.size, load(row(nodes.jitter, mode), like)
    node = row(table, index + 1)
    offset = draw_offset(node, nodes.seed, mode, index, size, like) * jitter
    copy_rows(node, row(table, 0), size + 1, like)
    store(node, load(node, like) + offset)


@helper
def find_slopes(nodes: Pointer, order: int, size: int, slopes: Pointer, like: Vec) -> float:
    """Return f at the means, and store df/dx of each node: the others' product, then a 1."""
    width = width_of(like)
    is_bias = lane_numbers(like) == size - 1
    before = fill(1, like)
    biases = fill(0, like)
    for k in range(order):
        store(slopes + k * width, before)
        before *= load(nodes[k], like)
        biases += load(nodes[k], like)
    after = fill(1, like)
    for k in range(order - 1, -1, -1):
        store(slopes + k * width, where(is_bias, 1, load(slopes + k * width, like) * after))
        after *= load(nodes[k], like)
    return total(where(is_bias, biases, before))


@helper
def find_gains(
    nodes: Pointer, order: int, size: int, slopes: Pointer, gains: Pointer, like: Vec
) -> float:
    """Store each node's P z, and return the variance of the linearised f: the sum of z'P z."""
    width = width_of(like)
    variance = fill(0, like)
    for k in range(order):
        gain = combine_rows(nodes[k] + width, slopes + k * width, size, like)
        store(gains + k * width, gain)
        variance += gain * load(slopes + k * width, like)
    return max(total(variance), 0.0)


@helper
def kalman_step(
    node: Pointer, gain: Pointer, pull: float, root_weight: float, size: int, like: Vec
) -> None:
    """m += g pull and P -= g g' weight, where g = P z is in `gain`, which is overwritten."""
    width = width_of(like)
    g = load(gain, like)
    store(node, load(node, like) + g * pull)
    g *= root_weight  # a product of equal factors keeps P exactly symmetric
    store(gain, g)
    for i in range(size):
        line = node + (i + 1) * width
        store(line, load(line, like) - g * gain[i])


@helper
def revert(node: Pointer, anchor: Pointer, kept: float, size: int, like: Vec) -> None:
    """Let a node drift towards the Gaussian `anchor`, keeping this share of its distance."""
    width = width_of(like)
    store(node, load(node, like) + (load(anchor, like) - load(node, like)) * (1 - kept))
    for offset in range(width, (size + 1) * width, width):
        line = load(node + offset, like)
        store(node + offset, line + (load(anchor + offset, like) - line) * (1 - kept * kept))
