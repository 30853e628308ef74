"""One trial: train a method on a split, time it, and score it. This is what workers run."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cptool import metrics
from cptool.bench.datasets import Problem
from cptool.bench.grid import Trial
from cptool.bench.results.runs import NOT_APPLICABLE, OK, Run, points_text
from cptool.entries import Entries, Prediction
from cptool.errors import CptoolError, NotApplicable
from cptool.kernels.compiler import compile_seconds
from cptool.methods.contract import Method
from cptool.methods.settings import Settings

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
WARM_UP_ENTRIES = 200
CURVE_POINTS = 8
# One pause by the operating system would swamp a brief run, so it is timed as the best of several.
BRIEF_SECONDS, RETIMINGS = 0.05, 3

_warm: set[tuple[Any, ...]] = set()


def run_trial(trial: Trial, kind: type[Method], problem: Problem, seed: int) -> Run:
    """The trial's row. A failure is a row too, with its reason."""
    try:
        outcome = _measure(trial, kind, trial.settings(seed), problem) | {"status": OK}
    except Exception as error:
        outcome = {"status": " ".join(_reason(error).split())}
    return trial._asdict() | outcome


def _reason(error: Exception) -> str:
    if isinstance(error, NotApplicable):
        return f"{NOT_APPLICABLE}: {error}"
    cause = "" if isinstance(error, CptoolError) else f"{type(error).__name__}: "
    return f"failed: {cause}{error}"


def _measure(trial: Trial, kind: type[Method], settings: Settings, problem: Problem) -> Run:
    _warm_up(kind, settings, problem)
    with one_thread():
        train = _filter if trial.split == "random" and kind.timed and kind.one_pass else _fit
        seconds, prediction = train(problem.method(kind, settings), problem)
        for _ in range(RETIMINGS if seconds < BRIEF_SECONDS else 0):
            seconds = min(seconds, train(problem.method(kind, settings), problem)[0])
        run: Run = {**problem.score(prediction, settings), "seconds": seconds}
        run["entries_per_second"] = len(problem.train) / seconds
        if trial.repeat == 0:
            run["calibration"] = _calibration(prediction, settings, problem)
            if kind.one_pass and trial.split == "random" and not kind.timed:
                run["learning_curve"] = _learning_curve(kind, settings, problem, run["rmse"])
    return run


def _warm_up(kind: type[Method], settings: Settings, problem: Problem) -> None:
    """Get imports and first calls out of the way, on a few entries."""
    if (key := (repr(kind), replace(settings, seed=0), problem.train.order)) not in _warm:
        _warm.add(key)
        with suppress(Exception), one_thread():  # the real run reports what is wrong
            problem.method(kind, replace(settings, sweeps=1)).fit(problem.train[:WARM_UP_ENTRIES])


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold the libraries that are loaded by now to one thread."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


def clock() -> float:
    """Seconds that stand still while kernels compile."""
    return time.perf_counter() - compile_seconds()


def _fit(method: Method, problem: Problem) -> tuple[float, Prediction]:
    # Every method gets the same arrays, so one that writes to them must be given a copy.
    train = problem.train[np.arange(len(problem.train))]
    started = clock()
    method.fit(train)
    return clock() - started, method.predict(problem.test[np.arange(len(problem.test))])


def _filter(method: Method, problem: Problem) -> tuple[float, Prediction]:
    """A filter cannot look back, so it predicts each test entry as that entry's time goes by."""
    unread = Entries(**vars(problem.test), value=np.zeros(len(problem.test)))
    entries = Entries.join([problem.train, unread])
    held = np.arange(len(entries)) >= len(problem.train)
    started = clock()
    prediction = method.fit_holding_out(entries, held)
    return clock() - started, prediction


def _calibration(prediction: Prediction, settings: Settings, problem: Problem) -> str | None:
    mean, variance = prediction
    if variance is None or settings.noise == "binary":
        return None
    value = problem.units.forward(problem.test.index, problem.test_value)
    return points_text((level, metrics.coverage(value, mean, variance, level)) for level in LEVELS)


def _learning_curve(kind: type[Method], settings: Settings, problem: Problem, last: float) -> str:
    """Test RMSE after a half of the stream, a quarter, and so on.

    Each point is a run of its own, since stopping one run part way would cut its batches.
    """
    curve: list[tuple[int, Any]] = [(len(problem.train), last)]
    with suppress(Exception):  # too few entries for this method: the curve starts later
        while len(curve) < CURVE_POINTS and (count := curve[-1][0] // 2):
            method = problem.method(kind, settings)
            _, prediction = _fit(method, replace(problem, train=problem.train[:count]))
            curve.append((count, problem.score(prediction, settings)["rmse"]))
    return points_text(reversed(curve))
