"""BS-CP1 and BS-CP2: assumed density filtering with one variance for each coordinate.

A node's row is (means, variances), each one vector wide and zero in its padding.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import types

from cptool.entries import MAX_MODES, Array
from cptool.kernels.compiler import INDEX, NUMBERS, TABLE, Kernel, build, helper, tables
from cptool.kernels.published.quadrature import integrate_noise, is_stale, make_rule
from cptool.kernels.simd.pointers import (
    CACHE_LINE,
    Pointer,
    node,
    node_or_unseen,
    prefetch,
    row,
    stack,
)
from cptool.kernels.simd.vector import (
    Vec,
    every,
    load,
    magnitude,
    store,
    total,
    where,
    width_of,
    zeros32,
    zeros64,
)
from cptool.kernels.simd.vector_math import largest

Moments = tuple[Vec, Vec]
Tables = tuple[Array, ...]
Score = tuple[Any, Any]

_MOST_MOMENTS = 2 * MAX_MODES  # a mean and a variance for each mode
_AHEAD = 12
_TOLERANCE = 1e-3


@helper
def _read(pointer: Pointer, like: Vec) -> Moments:
    return load(pointer, like), load(pointer + width_of(like), like)


@helper
def _write(pointer: Pointer, moments: Moments) -> None:
    store(pointer, moments[0])
    store(pointer + width_of(moments[0]), moments[1])


@helper
def _times(first: Moments, second: Moments) -> Moments:
    """The mean and variance of a product. No term is subtracted, so float32 keeps its digits."""
    (m, v), (n, w) = first, second
    return m * n, v * (n * n + w) + (m * m) * w


@helper
def _leave_one_out(nodes: Tables, cell: Pointer, others: Pointer, like: Vec) -> Moments:
    """Write the product of the other modes for each mode, and return the product of all."""
    last, stride = len(nodes) - 1, 2 * width_of(like)
    before = _read(node(nodes[0], cell[0]), like)
    for k in range(1, last):
        _write(others + k * stride, before)
        before = _times(before, _read(node(nodes[k], cell[k]), like))
    _write(others + last * stride, before)
    after = _read(node(nodes[last], cell[last]), like)
    product = _times(before, after)
    for k in range(last - 1, 0, -1):
        _write(others + k * stride, _times(_read(others + k * stride, like), after))
        after = _times(after, _read(node(nodes[k], cell[k]), like))
    _write(others, after)
    return product


@helper
def _update_factor(
    own: Moments, others: Moments, alpha: float, twice_beta: float, spread: float
) -> Moments:
    """The matched moments, or the linearised step where they would move a variance too far."""
    (m, v), (z, w) = own, others
    gradient = alpha * z + twice_beta * (w * m)
    shrink = v * (gradient * gradient - twice_beta * (z * z + w))
    safe = magnitude(shrink + 0.125) < 0.875  # v/4 < v* < 2v
    if not every(safe):
        gradient = where(safe, gradient, alpha * z)
        linear = v * z * z / spread
        # Under 1 exactly, but rounding can reach it when the noise is tiny.
        shrink = where(safe, shrink, where(linear < 0.999999, linear, 0.999999))
    return m + v * gradient, v - v * shrink


@helper
def _learn_entry(nodes: Tables, cell: Pointer, value: float, quadrature: Any, like: Vec) -> Score:
    """Update the nodes of one entry and predict it. With no quadrature the noise is 1."""
    others, rows = stack(_MOST_MOMENTS, like), stack(MAX_MODES, row(nodes[0], 0))
    for k in range(len(nodes)):
        rows[k] = node(nodes[k], cell[k])
    means, variances = _leave_one_out(nodes, cell, others, like)
    mean, variance = total(means), total(variances)
    error = np.float32(value) - mean
    if quadrature is None:
        spread = variance + np.float32(1)
        precision = np.float32(1) / spread
        alpha = error * precision
        twice_beta = alpha * alpha - precision
    else:
        noise, rule, count, tabulated, single, double = quadrature
        if not tabulated and is_stale(noise):
            noise[2] = noise[0]
            make_rule(rule, noise[2], count, double)
        spread = variance + np.float32(noise[1]) / np.float32(noise[0])
        alpha, twice_beta = integrate_noise(noise, rule, tabulated, error, variance, single)
    for k in range(len(nodes)):
        rest = _read(others + 2 * k * width_of(like), like)
        _write(rows[k], _update_factor(_read(rows[k], like), rest, alpha, twice_beta, spread))
    return mean, spread


@helper
def _fetch(nodes: Tables, cell: Pointer, like: Vec) -> None:
    for k in range(len(nodes)):
        for offset in range(0, 2 * width_of(like), CACHE_LINE // 4):
            prefetch(node(nodes[k], cell[k]) + offset)


@helper
def _stream(nodes: Tables, entries: Any, scores: Array, quadrature: Any, like: Vec) -> None:
    index, value = entries
    cells, order, last = row(index, 0), len(nodes), len(value) - 1
    readings, results = row(value, 0), row(scores, 0)
    for n in range(len(value)):
        _fetch(nodes, cells + min(n + _AHEAD, last) * order, like)
        score = _learn_entry(nodes, cells + n * order, readings[n], quadrature, like)
        results[2 * n], results[2 * n + 1] = score


@helper
def _natural(moments: Moments) -> Moments:
    """(m, v) to (m / v, 1 / v), and back. The padding stays zero."""
    m, v = moments
    inverse = where(v > 0, 1 / v, 0)
    return m * inverse, inverse


@helper
def _revisit(
    nodes: Tables, cell: Pointer, value: float, sites: Any, quadrature: Any, like: Vec
) -> tuple[Score, float]:
    """Take an entry's site out and learn the entry again. Return its score and the largest move.

    An entry whose removal would leave no proper distribution stays as it is.
    """
    site, noise_site, noise = sites
    stride = 2 * width_of(like)
    before, cavity = stack(MAX_MODES, like), stack(_MOST_MOMENTS, like)
    shape, rate = noise[0] - noise_site[0], noise[1] - noise_site[1]
    proper = shape > 0 and rate > 0
    for k in range(len(nodes)):
        own = _read(node(nodes[k], cell[k]), like)
        (h, p), (site_h, site_p) = _natural(own), _read(site + k * stride, like)
        store(before + k * width_of(like), own[0])
        _write(cavity + k * stride, (h - site_h, p - site_p))
        proper &= every(own[1] * site_p < 0.9999)
    if not proper:
        return (np.float32(np.nan), np.float32(np.nan)), 0.0

    noise[0], noise[1] = shape, rate
    for k in range(len(nodes)):
        _write(node(nodes[k], cell[k]), _natural(_read(cavity + k * stride, like)))
    score = _learn_entry(nodes, cell, value, quadrature, like)
    noise_site[0], noise_site[1] = noise[0] - shape, noise[1] - rate
    move = 0.0
    for k in range(len(nodes)):
        own = _read(node(nodes[k], cell[k]), like)
        (h, p), (cavity_h, cavity_p) = _natural(own), _read(cavity + k * stride, like)
        _write(site + k * stride, (h - cavity_h, p - cavity_p))
        move = max(move, largest(magnitude(own[0] - load(before + k * width_of(like), like))))
    return score, move


@helper
def _propagate(
    nodes: Tables, entries: Any, scores: Array, noise: Array, room: Any, quadrature: Any, like: Vec
) -> None:
    """Expectation propagation over batches with as many entries as `room` has sites."""
    index, value = entries
    sites, noise_sites, sweeps = room
    for start in range(0, len(value), len(sites)):
        size = min(len(sites), len(value) - start)
        for i in range(size):
            noise_sites[i, 0] = noise_sites[i, 1] = 0
            for offset in range(0, sites.shape[1], width_of(like)):
                store(row(sites, i) + offset, like)
        for sweep in range(sweeps):
            largest_move = 0.0
            for i in range(size):
                n, site = start + i, (row(sites, i), row(noise_sites, i), row(noise, 0))
                score, move = _revisit(nodes, row(index, n), value[n], site, quadrature, like)
                largest_move = max(largest_move, move)
                if sweep == 0:
                    scores[n, 0], scores[n, 1] = score
            if largest_move < _TOLERANCE or math.isnan(noise[0]):
                break


@cache
def learn_kernel(order: int, width: int, lanes: int, batched: bool) -> Kernel:
    """`lanes` holds the quadrature nodes; 0 fixes the noise. Only `batched` kernels use `room`."""
    rule_width = max(lanes, 1)

    def learn_bscp(
        nodes: Tables,
        entries: tuple[Array, Array],
        scores: Array,
        noise: Array,
        count: int,
        tabulated: bool,
        room: tuple[Array, Array, int],
    ) -> None:
        if lanes:
            single, double = zeros32(rule_width), zeros64(rule_width)
            rule = stack(2, single)
            make_rule(rule, noise[2], count, double)
            quadrature: Any = (row(noise, 0), rule, count, tabulated, single, double)
        else:
            quadrature = None
        if batched:
            _propagate(nodes, entries, scores, noise, room, quadrature, zeros32(width))
        else:
            _stream(nodes, entries, scores, quadrature, zeros32(width))

    entries = types.Tuple([INDEX, NUMBERS])
    room = types.Tuple([TABLE, types.float64[:, ::1], types.int64])
    return build(
        learn_bscp, tables(order), entries, TABLE, NUMBERS, types.int64, types.boolean, room
    )


@cache
def predict_kernel(order: int, width: int) -> Kernel:
    """Means and variances of f, without the noise."""

    def predict_bscp(nodes: Tables, index: Array, means: Array, variances: Array) -> None:
        like = zeros32(width)
        for n in range(len(index)):
            cell = row(index, n)
            product = _read(node_or_unseen(nodes[0], cell[0]), like)
            for k in range(1, order):
                product = _times(product, _read(node_or_unseen(nodes[k], cell[k]), like))
            means[n], variances[n] = total(product[0]), total(product[1])

    return build(predict_bscp, tables(order), INDEX, NUMBERS, NUMBERS)
