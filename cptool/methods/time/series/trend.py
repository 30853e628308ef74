"""Each series' straight line and smooth waves, by least squares, before anything is sampled."""

import numpy as np

from cptool.entries import Array
from cptool.methods.time.series import tuning
from cptool.methods.time.series.draws import squares, triangle
from cptool.methods.time.series.periods import Periods

_STRETCHES = 8


def harmonics(steps: Array, length: float) -> Array:
    """A column for each sine and cosine. Those too quick for the steps are zero."""
    numbers = np.arange(1, tuning.WAVE_HARMONICS + 1)
    angles = np.outer(steps % length, 2 * np.pi / length * numbers)
    return np.hstack([np.cos(angles), np.sin(angles)]) * np.tile(2 * numbers < length, 2)


def fit_trend(
    values: Array, counts: Array, steps: Array, periods: Periods
) -> tuple[Array, Array, Array]:
    """The fitted grid; each series' slope; and its weights by length and harmonic."""
    span, lengths = max(steps[-1] - steps[0], 1), periods.waves
    line = np.column_stack([np.ones(len(steps)), (steps - steps.mean()) / span])
    design = np.hstack([line, *(harmonics(steps, length) for length in lengths)])
    size, (rows, columns) = design.shape[1], triangle(design.shape[1])
    gram = np.empty((len(values), size, size))
    gram[:, rows, columns] = gram[:, columns, rows] = counts @ squares(design)
    # The ridge keeps a series that covers little of the time from being stretched over the rest.
    ridge = np.append([1e-6, 1e-3], np.full(size - 2, 1.0))
    ridge = ridge * np.maximum(1, tuning.WAVE_RIDGE * counts.sum(axis=1, dtype=float))[:, None]
    gram += ridge[:, None] * np.eye(size)
    weights = np.linalg.solve(gram, ((counts * values) @ design)[..., None])[..., 0]
    waves = weights[:, 2:].reshape(len(values), len(lengths), 2 * tuning.WAVE_HARMONICS)
    left = (values - weights @ design.T) * counts
    for number, length in enumerate(lengths):
        waves[:, number] *= _worth(waves[:, number], left, counts, steps, length)
    weights[:, 2:] = waves.reshape(len(values), -1)
    left = values - weights @ design.T
    slopes = _sure_slopes(weights[:, 1], left, counts, line[:, 1], steps, periods)
    weights[:, 0] += (weights[:, 1] - slopes) * (counts @ line[:, 1]) / counts.sum(axis=1)
    weights[:, 1] = slopes
    return weights @ design.T, slopes / span, waves


def _sure_slopes(
    slopes: Array, left: Array, counts: Array, time: Array, steps: Array, periods: Periods
) -> Array:
    """Judged between like places in the season, and shrunk by how stretches of time disagree."""
    _, place = np.unique(steps % (periods.cycle * periods.kinds), return_inverse=True)
    order = np.argsort(place, kind="stable")
    starts = np.flatnonzero(np.diff(place[order], prepend=-1))

    def sums(grid: Array) -> Array:
        return np.add.reduceat(grid[:, order], starts, axis=1)

    time, left = (it - (sums(it * counts) / sums(counts).clip(1))[:, place] for it in (time, left))
    weight = np.sum(counts * time**2, axis=1) + 1e-12
    change = np.sum(counts * time * left, axis=1) / weight
    pulls = np.array_split(counts * time * (left - change[:, None] * time), _STRETCHES, axis=1)
    doubt = sum(pull.sum(axis=1) ** 2 for pull in pulls) / weight**2
    slopes = (slopes + change) * (weight > 1e-3 * counts.sum(axis=1) / _STRETCHES)
    return np.asarray(slopes * (1 - tuning.TREND_SCORE**2 * doubt / (slopes**2 + 1e-30)).clip(0))


def _worth(weights: Array, left: Array, counts: Array, steps: Array, length: float) -> Array:
    """The share of each harmonic's power beyond what is `left` at frequencies close to it."""
    numbers, span = np.arange(1, tuning.WAVE_HARMONICS + 1), steps[-1] - steps[0] + 1
    chance, total = np.zeros((len(left), len(numbers))), counts.sum(axis=1, keepdims=True).clip(1)
    for offset in (-1.5, -1, 1, 1.5):
        waves = np.exp(2j * np.pi * np.outer(steps, numbers / length + offset / span))
        chance += (np.square(left @ waves.real) + np.square(left @ waves.imag)) / total**2
    power = np.square(weights).reshape(len(left), 2, -1).sum(axis=1)
    return np.tile((1 - (chance + chance.mean(axis=0)) / 2 / (power + 1e-30)).clip(0), 2)
