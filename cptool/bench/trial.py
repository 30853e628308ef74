"""One trial: train a method on a split, time it, and score it. This is what workers run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cptool.bench.datasets import Problem
from cptool.bench.grid import Trial
from cptool.bench.results.runs import NOT_APPLICABLE, OK, Run, points_text
from cptool.entries import Array, Cells, Entries
from cptool.errors import CptoolError, NotApplicable
from cptool.likelihoods.forecast import Forecast
from cptool.methods.contract import Method
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse
from cptool.metrics.registry import score
from cptool.model.learner import Learner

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
    return trial.row() | outcome


def _reason(error: Exception) -> str:
    if isinstance(error, NotApplicable):
        return f"{NOT_APPLICABLE}: {error}"
    cause = "" if isinstance(error, CptoolError) else f"{type(error).__name__}: "
    return f"failed: {cause}{error}"


def _measure(trial: Trial, kind: type[Method], settings: Settings, problem: Problem) -> Run:
    _warm_up(kind, settings, problem)
    with one_thread():
        passing = trial.split == "random" and kind.timed and kind.one_pass
        seconds, forecast = _train(problem.learner(kind, settings), problem, passing)
        for _ in range(RETIMINGS if seconds < BRIEF_SECONDS else 0):
            seconds = min(seconds, _train(problem.learner(kind, settings), problem, passing)[0])
        run: Run = {**score(problem.test.value, forecast), "seconds": seconds}
        run["entries_per_second"] = len(problem.train) / seconds
        if trial.repeat == 0:
            run["calibration"] = _calibration(forecast, problem.test.value)
            if kind.one_pass and trial.split == "random" and not kind.timed:
                run["learning_curve"] = _learning_curve(kind, settings, problem, run["rmse"])
    return run


def _warm_up(kind: type[Method], settings: Settings, problem: Problem) -> None:
    """Get imports and first calls out of the way, on a few entries."""
    if (key := (repr(kind), replace(settings, seed=0), problem.train.order)) not in _warm:
        _warm.add(key)
        with suppress(Exception), one_thread():  # the real run reports what is wrong
            first = problem.train[np.arange(len(problem.train))[:WARM_UP_ENTRIES]]
            problem.learner(kind, replace(settings, sweeps=1)).fit(first)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold the libraries that are loaded by now to one thread."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


def _train(learner: Learner, problem: Problem, passing: bool = False) -> tuple[float, Forecast]:
    """`passing`: a filter in time forecasts each test entry as that entry's time goes by."""
    # Every method gets the same arrays, so one that writes to them must be given copies.
    train, test = (part[np.arange(len(part))] for part in (problem.train, problem.test))
    if passing:
        held = np.arange(len(train) + len(test)) >= len(train)
        forecast = learner.fit_holding_out(Entries.join([train, test]), held)
    else:
        learner.fit(train)
        forecast = learner.predict(Cells(index=test.index, time=test.time))
    return learner.seconds, forecast


def _calibration(forecast: Forecast, value: Array) -> str:
    covered = ((level, forecast.covers(value, level)) for level in LEVELS)
    return points_text((level, inside.mean()) for level, inside in covered if inside is not None)


def _learning_curve(kind: type[Method], settings: Settings, problem: Problem, last: float) -> str:
    """Test RMSE after a half of the stream, a quarter, and so on.

    Each point is a run of its own, since stopping one run part way would cut its batches.
    """
    curve: list[tuple[int, Any]] = [(len(problem.train), last)]
    with suppress(Exception):  # too few entries for this method: the curve starts later
        while len(curve) < CURVE_POINTS and (count := curve[-1][0] // 2):
            learner = problem.learner(kind, settings)
            _, forecast = _train(learner, replace(problem, train=problem.train[:count]))
            curve.append((count, rmse(problem.test.value, forecast.mean)))
    return points_text(reversed(curve))
