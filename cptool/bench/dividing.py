"""Dividing entries into those to learn from and those to test on."""

import numpy as np

from cptool.entries import Array
from cptool.errors import NotApplicable

Sides = tuple[Array, Array]
"""The numbers of the training entries and of the test entries, in the order of their arrival."""


def at_random(count: int, share: float, seed: int) -> Sides:
    order, cut = np.random.default_rng(seed).permutation(count), count - round(share * count)
    return _both(order[:cut], order[cut:], "entries", share)


def by_time(time: Array, share: float, seed: int, of_times: bool = False) -> Sides:
    """The past and what follows it, both in time order and shuffled among equal times.

    The share is of the entries, or else `of_times`: of the distinct times.
    """
    order = np.random.default_rng(seed).permutation(len(time))
    order = order[np.argsort(time[order], kind="stable")]
    starts = np.flatnonzero(np.diff(time[order])) + 1
    places, total = (
        (np.arange(len(starts)) + 1, len(starts) + 1) if of_times else (starts, len(time))
    )
    cut = starts[np.abs(places - (total - round(share * total))).argmin()] if len(starts) else 0
    return _both(order[:cut], order[cut:], "times", share)


def by_outage(series: Array, time: Array, steps: int, share: float, seed: int) -> Sides:
    """Cut each series into runs of so many distinct times, and test on a share of whole runs."""
    run = np.unique(time, return_inverse=True)[1] // min(steps, len(time))
    runs, which = np.unique(series.astype(np.int64) * (run.max() + 1) + run, return_inverse=True)
    hidden = (
        np.random.default_rng([seed, *b"outage"]).permutation(len(runs)) < share * len(runs) - 0.5
    )
    return _both(*by_masks(~hidden[which], hidden[which], seed), "runs", share)


def by_masks(train: Array, test: Array, seed: int) -> Sides:
    order = np.random.default_rng(seed).permutation(len(train))
    return order[train[order]], order[test[order]]


def _both(train: Array, test: Array, what: str, share: float) -> Sides:
    if not len(train) or not len(test):
        raise NotApplicable(f"there are too few {what} to set aside a share of {share:g}")
    return train, test
