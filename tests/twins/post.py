"""POST, with each batch's sums taken by NumPy."""

import numpy as np
from scipy.stats import norm

from tests.twins.starts import starting_means, unit_covariances


class Twin:
    def __init__(self, shape, rank, seed=0, batch_size=512, binary=False, sweeps=500):
        self.m, self.v = starting_means(shape, rank, seed), unit_covariances(shape, rank)
        self.a = self.b = 1.0 if binary else 0.001
        self.batch_size, self.binary, self.sweeps = batch_size, binary, sweeps

    def products(self, index, skipped=None):
        """Each entry's product of means, and of second moments, over the modes."""
        first = second = 1
        for k, column in enumerate(index.T):
            if k != skipped:
                m = self.m[k][column]
                first = first * m
                second = second * (self.v[k][column] + m[:, :, None] * m[:, None])
        return first, second

    def moments(self, index):
        first, second = self.products(index)
        return first.sum(axis=1), second.sum(axis=(1, 2))

    def learn(self, entries):
        means = []
        for batch in entries.batches(self.batch_size):
            means.append(self.predict(batch)[0])
            self.learn_batch(batch.index, batch.value)
        return np.concatenate(means)

    def learn_batch(self, index, y):
        touched = [np.unique(column, return_inverse=True) for column in index.T]
        precisions = [np.linalg.inv(self.v[k][rows]) for k, (rows, _) in enumerate(touched)]
        shifts = [p @ self.m[k][touched[k][0], :, None] for k, p in enumerate(precisions)]
        a, b, sign = self.a, self.b, 2 * y - 1
        target = sign if self.binary else y
        for _ in range(self.sweeps):
            change = 0
            for k, (rows, slot) in enumerate(touched):
                tau, (first, second) = self.a / self.b, self.products(index, k)
                precision, shift = precisions[k].copy(), shifts[k].copy()
                np.add.at(precision, slot, tau * second)
                np.add.at(shift, slot, (tau * target[:, None] * first)[..., None])
                self.v[k][rows] = np.linalg.inv(precision)
                mean = (self.v[k][rows] @ shift)[..., 0]
                change += np.abs(mean - self.m[k][rows]).sum()
                self.m[k][rows] = mean
                f1, f2 = self.moments(index)
                if self.binary:
                    target = f1 + sign * np.exp(norm.logpdf(f1) - norm.logcdf(sign * f1))
                else:
                    self.a, self.b = a + len(y) / 2, b + (y**2 - 2 * y * f1 + f2).sum() / 2
            if change < 1e-3:
                break

    def predict(self, cells):
        f1, f2 = self.moments(cells.index)
        if self.binary:
            chance = norm.cdf(f1 / np.sqrt(1 + f2 - f1**2))
            return chance, chance * (1 - chance)
        return f1, f2 - f1**2 + self.b / (self.a - 1)
