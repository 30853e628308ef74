"""One value 1,000 times the largest, beside the same data with that value missing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.accuracy import divide, entries_of, new
from benchmarks.harness import Bench, Row
from benchmarks.values.data import quantities, timed
from benchmarks.values.measuring import FIT, STREAM, TIME_FIT, TIME_STREAM, compared
from cptool.entries import Entries
from cptool.metrics.pointwise import rmse

Way = Callable[[Entries, Entries, int], np.ndarray]
"""From training entries, test entries and a seed to the predicted means."""

_FIRST_ROWS = 20


def _at_once(method: str, columns: int | None, train: Entries, test: Entries, seed: int):
    learner, whole = new(method, train.order, columns, seed=seed), Entries.join([train, test])
    return learner.fit_holding_out(whole, np.arange(len(whole)) >= len(train)).mean


def _piped(columns: int | None, train: Entries, test: Entries, seed: int) -> np.ndarray:
    """The first rows of each half come one at a time."""
    learner, middle = new(STREAM, train.order, columns, seed=seed), (len(train) + 1) // 2
    for half in (train[:middle], train[middle:]):
        for entries in (*half[:_FIRST_ROWS].batches(1), *half[_FIRST_ROWS:].batches(500)):
            learner.learn(entries)
    return learner.predict(test).mean


def _ways(columns: int | None = None) -> dict[str, Way]:
    ways = {method: partial(_at_once, method, columns) for method in (STREAM, FIT)}
    return ways | {f"{STREAM}, in a pipe": partial(_piped, columns)}


def _harm(splits: list[tuple[Entries, Entries]], ways: dict[str, Way], unit=None) -> Iterator[Row]:
    """The row of each way is that of its worst place: first, in the middle or last."""
    for name, way in ways.items():
        errors = np.zeros((3, 2))
        for seed, (train, test) in enumerate(splits):
            for place, row in enumerate((0, len(train) // 2, len(train) - 1)):
                spoiled = replace(train, value=train.value.copy())
                spoiled.value[row] = 1000 * abs(train.value).max()
                for side, entries in enumerate((spoiled, train.without(np.array([row])))):
                    error = (way(entries, test, seed) - test.value) / (unit(test) if unit else 1)
                    errors[place, side] += rmse(error, 0) / len(splits)
        ours, floor = errors[np.argmax(errors[:, 0] / errors[:, 1])]
        yield compared(name, ours, "the value missing", floor, 1.01)


def _splits(bench: Bench, entries: Entries, count: int) -> list[tuple[Entries, Entries]]:
    seeds = range(bench.scale(10, 2))
    return [divide(entries[: bench.scale(count, 2000)], seed)[::2] for seed in seeds]


def static(name: str, bench: Bench) -> Iterator[Row]:
    return _harm(_splits(bench, entries_of(name), 5000), _ways())


def in_time(bench: Bench) -> Iterator[Row]:
    splits = _splits(bench, timed("beijing-20k"), 2000)
    splits = [(train[np.argsort(train.time, kind="stable")], test) for train, test in splits]
    return _harm(splits, {it: partial(_at_once, it, None) for it in (TIME_STREAM, TIME_FIT)})


def late_variable(bench: Bench) -> Iterator[Row]:
    """A wide table, whose last variable begins halfway. Errors are in each one's deviations."""
    entries, splits = quantities((30, 20), 6000), []
    for train, test in _splits(bench, entries, len(entries)):
        early, late = train[train.index[:, 2] < 2], train[train.index[:, 2] == 2]
        splits.append((Entries.join([early[: len(late)], late]), test))
    spreads = np.array([entries.value[entries.index[:, 2] == it].std() for it in range(3)])
    return _harm(splits, _ways(2), lambda test: spreads[test.index[:, 2]])


CASES = {f"{name}, outlier": partial(static, name) for name in ("movielens-100k", "beijing-20k")}
CASES |= {"beijing-20k, in time, outlier": in_time, "a late variable, outlier": late_variable}
