"""One trial: train a method on a split, time it, and score it. This is what workers run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cptool.bench import variants
from cptool.bench.datasets import Problem
from cptool.bench.grid import Trial
from cptool.bench.ranking import ranking_scores
from cptool.bench.results.runs import NOT_APPLICABLE, OK, Run, points_text
from cptool.bench.splits import Split
from cptool.entries import Array, Cells, Entries, Prediction, random_sample
from cptool.errors import CptoolError, NotApplicable
from cptool.kernels.indices import shape_of
from cptool.likelihoods.forecast import Forecast
from cptool.methods.contract import Method
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse
from cptool.metrics.registry import score
from cptool.model.learner import Learner
from cptool.model.training.rank import RANK_SAMPLE, choose_rank

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
WARM_UP_ENTRIES = 200
CURVE_POINTS = 8
# One pause by the operating system would swamp a brief run, so it is timed as the best of several.
BRIEF_SECONDS, RETIMINGS = 0.05, 3

_warm: set[tuple[Any, ...]] = set()


def run_trial(trial: Trial, kind: type[Method], problem: Problem, seed: int) -> Run:
    """The trial's row. A failure is a row too, with its reason."""
    try:
        outcome = _measure(trial, kind, trial.method_settings(seed), problem) | {"status": OK}
    except Exception as error:
        outcome = {"status": " ".join(_reason(error).split())}
    return trial.row() | outcome


def _reason(error: Exception) -> str:
    if isinstance(error, NotApplicable):
        return f"{NOT_APPLICABLE}: {error}"
    cause = "" if isinstance(error, CptoolError) else f"{type(error).__name__}: "
    return f"failed: {cause}{error}"


def _measure(trial: Trial, kind: type[Method], settings: Settings, problem: Problem) -> Run:
    attributes, split = variants.from_text(trial.settings), Split.named(trial.split)
    chooses_rank = attributes.pop("rank", None)
    kind = variants.varied(kind, attributes)
    _warm_up(kind, settings, problem)
    with one_thread():
        run: Run = {}
        search_seconds = 0.0
        if chooses_rank:
            search_seconds, settings = _with_chosen_rank(kind, settings, problem)
            run["chosen_rank"] = settings.rank
        learner = problem.learner(kind, settings)
        seconds, forecast = _train(learner, problem, split)
        for _ in range(RETIMINGS if seconds < BRIEF_SECONDS else 0):
            seconds = min(seconds, _train(problem.learner(kind, settings), problem, split)[0])
        run["seconds"] = search_seconds + seconds
        if forecast is None:
            before = learner.seconds
            run |= ranking_scores(learner, problem, float(split.detail or "-inf"))
            run["seconds"] += learner.seconds - before
        else:
            run |= score(problem.test.value, forecast)
        run["entries_per_second"] = len(problem.train) / run["seconds"]
        if forecast is not None and trial.repeat == 0:
            run["calibration"] = _calibration(forecast, problem.test.value)
            if kind.one_pass and split.kind == "random" and not kind.timed:
                run["learning_curve"] = _learning_curve(kind, settings, problem, run["rmse"])
    return run


def _with_chosen_rank(
    kind: type[Method], settings: Settings, problem: Problem
) -> tuple[float, Settings]:
    """The seconds of the search that `fit --rank auto` makes, and the settings that it finds."""
    tried: list[Learner] = []

    def start(rank: int) -> Learner:
        tried.append(problem.learner(kind, replace(settings, rank=rank)))
        return tried[-1]

    train, method = problem.train, problem.learner(kind, settings).method
    sample = partial(random_sample, [train], settings.seed, RANK_SAMPLE)
    rank = method.own_rank(shape_of(train.index), len(train), sample)
    rank = rank or choose_rank(start, sample(), False)
    return sum(map(training_seconds, tried)), replace(settings, rank=rank)


def _warm_up(kind: type[Method], settings: Settings, problem: Problem) -> None:
    """Get imports and first calls out of the way, on a few entries."""
    if (key := (repr(kind), replace(settings, seed=0), problem.train.order)) not in _warm:
        _warm.add(key)
        with suppress(Exception), one_thread():  # the real run reports what is wrong
            first = _copied(problem.train[:WARM_UP_ENTRIES])
            problem.learner(kind, replace(settings, sweeps=1)).fit(first)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold the libraries that are loaded by now to one thread."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


def _train(learner: Learner, problem: Problem, split: Split) -> tuple[float, Forecast | None]:
    """The seconds of learning, and the forecast of the test entries, unless lists are scored."""
    train, test = _copied(problem.train), _copied(problem.test)
    method, forecast = learner.method, None
    if split.kind == "ranking":
        learner.fit(train)
    elif split.kind == "rolling":
        forecast = _roll(learner, train, test, problem.test_steps // int(split.detail))
    elif method.timed and method.one_pass and split.kind != "time":
        held = np.arange(len(train) + len(test)) >= len(train)
        forecast = learner.fit_holding_out(Entries.join([train, test]), held)
    else:
        learner.fit(train)
        forecast = learner.predict(_without_values(test))
    return training_seconds(learner), forecast


def training_seconds(learner: Learner) -> float:
    return learner.method.tool_seconds or learner.seconds


def _copied(entries: Entries) -> Entries:
    """All trials share a problem's arrays, and a user's method may write to what it is given."""
    return entries[np.arange(len(entries))]


def _without_values(entries: Entries) -> Cells:
    return Cells(index=entries.index, time=entries.time)


def _roll(learner: Learner, train: Entries, test: Entries, block: Array) -> Forecast:
    """Forecast each block of the test entries, and only then learn from it."""
    if learner.method.online is None:
        raise NotApplicable("it cannot go on learning, as rolling forecasts need")
    learner.fit(train)
    forecasts = []
    for rows in np.split(np.arange(len(test)), np.flatnonzero(np.diff(block)) + 1):
        forecasts.append(learner.predict(_without_values(test[rows])))
        learner.learn(test[rows])
    return replace(forecasts[0], score=Prediction.join([it.score for it in forecasts]))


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
            learner.fit(_copied(problem.train[:count]))
            forecast = learner.predict(_without_values(_copied(problem.test)), False)
            curve.append((count, rmse(problem.test.value, forecast.mean)))
    return points_text(reversed(curve))
