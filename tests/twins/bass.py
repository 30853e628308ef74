"""BASS-Tucker's batch form, with its Kronecker products written out."""

from functools import reduce

import numpy as np

from tests.twins import bass_adf


def krons(matrices):
    """The Kronecker product for each entry, of arrays shaped (entries, rows, columns)."""

    def kron(a, b):
        return np.einsum("nij,nkl->nikjl", a, b).reshape(len(a), a.shape[1] * b.shape[1], -1)

    return reduce(kron, matrices)


class Twin(bass_adf.Twin):
    def __init__(self, shape, rank, seed=0, batch_size=512):
        super().__init__(shape, rank, seed)
        self.batch_size, self.w_variance = batch_size, np.zeros_like(self.w)

    def products(self, index, skipped=None):
        modes = [k for k in range(len(self.m)) if k != skipped]
        first = [self.m[k][index[:, k], :, None] for k in modes]
        second = [self.v[k][index[:, k]] + m @ m.mT for k, m in zip(modes, first, strict=True)]
        return krons(first)[..., 0], krons(second)

    def learn(self, entries):
        batches = entries.batches(self.batch_size)
        return np.concatenate([self.learn_batch(batch.index, batch.value) for batch in batches])

    def learn_batch(self, index, y):
        tau = self.a / self.b
        for k, column in enumerate(index.T):
            (first, second), unfolded = self.products(index, k), self.unfolded(k)
            g, big_g = first @ unfolded.T, unfolded @ second @ unfolded.T
            if k == 0:
                means = (g * self.m[0][column]).sum(axis=1)
            for j in np.unique(column):
                own, precision = column == j, np.linalg.inv(self.v[k][j])
                self.v[k][j] = np.linalg.inv(precision + tau * big_g[own].sum(axis=0))
                self.m[k][j] = self.v[k][j] @ (precision @ self.m[k][j] + tau * y[own] @ g[own])
        first, second = self.products(index)
        h, r = second.sum(axis=0), y @ first
        self.w = np.linalg.solve(np.diag(self.ps) + tau * h, self.hs + tau * r)
        self.a += len(y) / 2
        self.b += (y @ y - 2 * r @ self.w + self.w @ h @ self.w) / 2
        self.steps += 1
        if self.steps % 5 == 0:
            vc = np.abs(np.linalg.inv(tau * h).diagonal())
            mean, variance = bass_adf.spike_and_slab(np.linalg.solve(h, r), vc)
            self.ps = 0.95 * self.ps + 0.05 / variance
            self.hs = 0.95 * self.hs + 0.05 * mean / variance
        return means
