"""BASS-Tucker (diagonal ADF), entry by entry."""

from functools import reduce

import numpy as np
from scipy.special import expit

from cptool.methods.shared.core import starting_core
from tests.twins.starts import starting_means, unit_covariances


def spike_and_slab(mc, vc):
    p = expit(np.log(vc / (vc + 1)) / 2 + mc**2 * (1 / vc - 1 / (vc + 1)) / 2)
    vh = 1 / (1 / vc + 1)
    mh = vh * mc / vc
    return p * mh, p * (vh + (1 - p) * mh**2)


class Twin:
    def __init__(self, shape, rank, seed=0):
        self.m, self.v = starting_means(shape, rank, seed), unit_covariances(shape, rank)
        self.rank, self.w = rank, starting_core(len(shape), rank, seed).ravel()
        self.w_variance, self.ps, self.hs = (
            np.ones_like(self.w),
            np.ones_like(self.w),
            self.w.copy(),
        )
        self.a = self.b = 0.001
        self.steps = 0

    def unfolded(self, k):
        return np.moveaxis(self.w.reshape((self.rank,) * len(self.m)), k, 0).reshape(self.rank, -1)

    def linearise(self, cell):
        m = [self.m[k][j] for k, j in enumerate(cell)]
        h = reduce(np.kron, m)
        g = [self.unfolded(k) @ reduce(np.kron, m[:k] + m[k + 1 :]) for k in range(len(m))]
        q = [self.v[k][j] @ g[k] for k, j in enumerate(cell)]
        return self.w @ h, self.w_variance @ h**2 + np.vdot(g, q), h, q

    def learn(self, entries):
        return np.array(
            [self.learn_entry(*e) for e in zip(entries.index, entries.value, strict=True)]
        )

    def learn_entry(self, cell, y):
        alpha, beta, h, q = self.linearise(cell)
        nv = self.b / self.a
        s, e = beta + nv, y - alpha
        for k, j in enumerate(cell):
            self.m[k][j] += q[k] * e / s
            self.v[k][j] -= np.outer(q[k], q[k]) / s
        self.w += self.w_variance * h * e / s
        self.w_variance -= (self.w_variance * h) ** 2 / s
        self.a += 0.5
        self.b += ((e * nv / s) ** 2 + beta * nv / s) / 2
        self.steps += 1
        if self.steps % 512 == 0:
            self.refresh()
        return alpha

    def refresh(self):
        for j in range(len(self.w)):
            pc, hc = (
                1 / self.w_variance[j] - self.ps[j],
                self.w[j] / self.w_variance[j] - self.hs[j],
            )
            if pc > 1e-8:
                mean, variance = spike_and_slab(hc / pc, 1 / pc)
                pn = max(1 / max(variance, 1e-8) - pc, 1e-6)
                self.ps[j] = (self.ps[j] + pn) / 2
                self.hs[j] = (self.hs[j] + mean * (pn + pc) - hc) / 2
                self.w_variance[j] = 1 / (pc + self.ps[j])
                self.w[j] = self.w_variance[j] * (hc + self.hs[j])

    def predict(self, cells):
        mean, variance = np.transpose([self.linearise(cell)[:2] for cell in cells.index])
        return mean, variance + self.b / self.a
