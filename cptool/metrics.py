"""Scores of predictions against readings."""

from statistics import NormalDist

import numpy as np

from cptool.entries import Array, Prediction

SCORES = ("rmse", "mae", "nll", "coverage90", "auc")


def half_width(level: float) -> float:
    """Deviations from the mean to each end of a central interval."""
    return NormalDist().inv_cdf(0.5 + level / 2)


def rmse(value: Array, mean: Array) -> float:
    return float(np.sqrt(np.mean(np.square(value - mean))))


def coverage(value: Array, mean: Array, variance: Array, level: float = 0.9) -> float:
    return float(np.mean(np.abs(value - mean) <= half_width(level) * np.sqrt(variance)))


def gaussian_nll(value: Array, mean: Array, variance: Array) -> float:
    return float(np.mean(np.log(2 * np.pi * variance) + np.square(value - mean) / variance) / 2)


def log_loss(label: Array, probability: Array) -> float:
    chance = np.where(label == 1, probability, 1 - probability)
    return float(-np.mean(np.log(np.maximum(chance, 1e-15))))


def is_yes_no(value: Array) -> bool:
    return bool(np.all((value == 0) | (value == 1)))


def auc(label: Array, mean: Array) -> float | None:
    """The chance that a yes outranks a no; None unless both occur."""
    yes, no = np.sort(mean[label == 1]), np.sort(mean[label == 0])
    if not len(yes) or not len(no):
        return None
    beaten = np.searchsorted(no, yes, "left") + np.searchsorted(no, yes, "right")
    return float(beaten.mean() / (2 * len(no)))


def score(value: Array, prediction: Prediction, binary: bool = False) -> dict[str, float | None]:
    """Every score in SCORES, None where it does not apply. `binary`: means are probabilities."""
    scores: dict[str, float | None] = dict.fromkeys(SCORES)
    if not len(value):
        return scores
    mean, variance = prediction
    scores["rmse"] = rmse(value, mean)
    scores["mae"] = float(np.mean(np.abs(value - mean)))
    if binary:
        scores["nll"] = log_loss(value, mean)
    elif variance is not None:
        scores["nll"] = gaussian_nll(value, mean, variance)
        scores["coverage90"] = coverage(value, mean, variance)
    if is_yes_no(value):
        scores["auc"] = auc(value, mean)
    return scores
