"""The filter of bscp-time as docs/methods/time.md reads: float64, a node and an entry at a time.

The constants are written out again on purpose, so that a changed one fails a test.
"""

from dataclasses import dataclass

import numpy as np

from tests.twins import plus


class Dynamics:
    """How the nodes of one mode move, coordinate by coordinate."""

    def __init__(self, rate, variance):
        self.rate, self.variance, self.momentum = rate, variance, np.zeros_like(rate)
        self.squares = np.zeros((3, len(rate)))
        self.gaps = []

    @property
    def usual_gap(self):
        return np.mean(self.gaps[:200]) if self.gaps else 1.0

    def learn(self, move, expected_square, deviation, step):
        pace = max(0.003, 0.1 / (1 + len(self.gaps) / 50))
        self.squares += pace * ([move**2 + expected_square, deviation**2, step**2] - self.squares)
        moves, deviations, steps = self.squares + 1e-20
        diffusion = self.rate * self.variance
        excess = np.clip((move**2 - expected_square) / moves, -4, 4)
        excess[:-1] -= 3 * diffusion[:-1]
        diffusion = diffusion * (1 + 0.3 * pace * np.clip(excess, -4, 4))
        inwards = np.clip(-move * deviation / (deviations + moves), -4, 4)
        onwards = np.clip(move * step / (steps + moves), -4, 4)
        self.rate = np.clip(self.rate + 0.05 * pace * inwards, 1e-4, 4)
        self.variance = np.clip(diffusion, 1e-7, 1) / self.rate
        self.momentum = np.clip(self.momentum + 0.5 * pace * onwards, -0.5, 0.9)


@dataclass
class Node:
    mean: np.ndarray
    covariance: np.ndarray
    time: float

    def __post_init__(self):
        self.anchor, self.visits = self.mean, 0
        self.previous = self.step = self.expected = None

    def last_step(self):
        return self.mean - self.previous if self.visits else np.zeros_like(self.mean)

    def forecast(self, dynamics, time):
        gap = (time - self.time) / dynamics.usual_gap
        kept = np.exp(-dynamics.rate * gap)
        carried = dynamics.momentum * self.last_step() * min(gap, 1)
        return (
            self.anchor + kept * (self.mean - self.anchor + carried),
            np.outer(kept, kept) * self.covariance + np.diag((1 - kept**2) * dynamics.variance),
        )

    def advance(self, dynamics, time):
        dynamics.gaps.append(time - self.time)
        if self.visits:
            mean, covariance = self.expected
            settled = np.abs(np.diag(covariance - self.covariance))
            dynamics.learn(self.mean - mean, 0.75 * settled, mean - self.anchor, self.step)
        self.anchor = self.anchor + (self.mean - self.anchor) * max(2 / (self.visits + 2), 1 / 2000)
        self.expected = self.forecast(dynamics, time)
        self.step, self.previous = self.last_step(), self.mean
        self.mean, self.covariance = self.expected
        self.time, self.visits = time, self.visits + 1


class Filter:
    """`start(mode, j)` is a new node's mean and covariance. The last mode is the clock."""

    def __init__(self, start, dynamics, noise):
        self.start, self.dynamics, self.noise = start, dynamics, noise
        self.nodes, self.now = {}, -np.inf

    def learn(self, cell, value, time):
        """Returns the mean of f from before the entry. A late one moves no node."""
        late, self.now = time < self.now, max(time, self.now)
        nodes = []
        for key in enumerate([*cell, 0]):
            if key not in self.nodes:
                self.nodes[key] = Node(*self.start(*key), time)
            nodes.append(node := self.nodes[key])
            if time > node.time and not late:
                node.advance(self.dynamics[key[0]], time)
        means, covariances = [node.mean for node in nodes], [node.covariance for node in nodes]
        stepped = plus.kalman_step(means, covariances, value, self.noise)
        for node, mean, covariance in zip(nodes, *stepped, strict=True):
            node.mean, node.covariance = mean, covariance
        return plus.slopes_and_mean(means)[1]

    def predict(self, cell, time):
        keys = enumerate([*cell, 0])
        means = [self.nodes[k, j].forecast(self.dynamics[k], time)[0] for k, j in keys]
        return plus.slopes_and_mean(means)[1]
