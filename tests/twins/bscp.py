"""BS-CP1 and BS-CP2, entry by entry, in float64."""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from tests.twins.starts import starting_means


def moments(m, v):
    """The mean and variance of f, from (order, rank) arrays."""
    return m.prod(axis=0).sum(), ((m**2 + v).prod(axis=0) - (m**2).prod(axis=0)).sum()


def update_factors(m, v, alpha, beta, s):
    """The new means and variances, and how many coordinates needed the guard."""
    z = np.array([np.delete(m, k, axis=0).prod(axis=0) for k in range(len(m))])
    second = np.array([np.delete(m**2 + v, k, axis=0).prod(axis=0) for k in range(len(m))])
    g = alpha * z + 2 * beta * (second - z**2) * m
    matched = v - v**2 * (g**2 - 2 * beta * second)
    safe = (v / 4 < matched) & (matched < 2 * v)
    mean = m + v * np.where(safe, g, alpha * z)
    return mean, np.where(safe, matched, v - v**2 * z**2 / s), int((~safe).sum())


def laguerre_rule(shape, count):
    i = np.arange(count)
    nodes, vectors = eigh_tridiagonal(2.0 * i + shape, np.sqrt(i * (i + shape - 1))[1:])
    return nodes, vectors[0] ** 2


def integrate_noise(shape, rate, e, b, t, weights, tabulated=False):
    """alpha, beta and the new shape and rate."""
    s = b + rate / t
    p = np.log(weights) - (e**2 / s + np.log(s)) / 2 + tabulated * (shape - 1) * np.log(t)
    p = np.exp(p - p.max())
    p /= p.sum()
    if tabulated:
        mean = p @ t / rate
        variance = p @ (t / rate - mean) ** 2
    else:
        d1, d2 = (e**2 / s**2 - 1 / s) / (2 * t), (1 / (2 * s**2) - e**2 / s**3) / t**2
        mean, variance = shape / rate - p @ d1, shape / rate**2 + p @ (d2 + (d1 - p @ d1) ** 2)
    if mean > 0 and variance > 0:
        shape, rate = mean**2 / variance, mean / variance
    return p @ (e / s), p @ (e**2 / s**2 - 1 / s) / 2, shape, rate


class Twin:
    """BS-CP2 if `nodes` is given, otherwise BS-CP1."""

    def __init__(self, shape, rank, seed=0, nodes=None, tabulated=False):
        self.m = starting_means(shape, rank, seed)
        self.v = [np.ones_like(m) for m in self.m]
        self.noise, self.nodes, self.tabulated = np.ones(2), nodes, tabulated
        self.anchor, self.guarded = 1.0, 0

    def read(self, cell):
        return np.array([[rows[k][j] for k, j in enumerate(cell)] for rows in (self.m, self.v)])

    def write(self, cell, m, v):
        for k, j in enumerate(cell):
            self.m[k][j], self.v[k][j] = m[k], v[k]

    def rule(self):
        if self.tabulated:
            return np.polynomial.laguerre.laggauss(self.nodes)
        shape = self.noise[0]
        if shape < 32 or abs(shape / self.anchor - 1) > 0.01:
            self.anchor = shape
        t, weights = laguerre_rule(self.anchor, self.nodes)
        return shape + (t - self.anchor) * np.sqrt(shape / self.anchor), weights

    def learn_entry(self, cell, y):
        m, v = self.read(cell)
        a, b = moments(m, v)
        s = b + self.noise[1] / self.noise[0]
        if self.nodes is None:
            alpha, beta = (y - a) / s, ((y - a) ** 2 / s**2 - 1 / s) / 2
        else:
            alpha, beta, *noise = integrate_noise(
                *self.noise, y - a, b, *self.rule(), self.tabulated
            )
            self.noise = np.array(noise)
        m, v, guarded = update_factors(m, v, alpha, beta, s)
        self.write(cell, m, v)
        self.guarded += guarded
        return a

    def learn(self, entries):
        return np.array(
            [self.learn_entry(*e) for e in zip(entries.index, entries.value, strict=True)]
        )

    def propagate(self, batch, sweeps):
        """Expectation propagation over one batch, with no early stop."""
        sites, noise_sites = [0] * len(batch), [0] * len(batch)
        for _ in range(sweeps):
            for n, (cell, y) in enumerate(zip(batch.index, batch.value, strict=True)):
                cavity, noise = _natural(*self.read(cell)) - sites[n], self.noise - noise_sites[n]
                if cavity[1].min() > 0 and noise.min() > 0:
                    self.write(cell, *_natural(*cavity))
                    self.noise = noise
                    self.learn_entry(cell, y)
                    sites[n], noise_sites[n] = (
                        _natural(*self.read(cell)) - cavity,
                        self.noise - noise,
                    )

    def predict(self, cells):
        mean, variance = np.transpose([moments(*self.read(cell)) for cell in cells.index])
        return mean, variance + self.noise[1] / self.noise[0]


def _natural(m, v):
    return np.array([m / v, 1 / v])
