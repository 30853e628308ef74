"""The filter of bscp-time against its plain twin."""

import numpy as np
import pytest

from cptool.entries import Cells, Entries
from cptool.kernels.plus.arguments import Batch
from cptool.kernels.seeding import uniform_starts
from cptool.kernels.time.motion import RATE, VARIANCE
from cptool.kernels.time.tracking import MOMENTUM
from cptool.methods.settings import Settings
from cptool.methods.time.moving_filter import MovingFilter
from tests.twins import time as twin

SHAPE, RANK, SIZE = (3, 2), 3, 4


def stream(count=6000):
    """Waves at uneven times, long enough for the pace to reach its floor. Some entries are late."""
    rng = np.random.default_rng(0)
    time = np.cumsum(rng.choice([0, 0, 1, 1, 3], count)) * 60.0
    time[50::97] -= 300
    index = rng.integers(SHAPE, size=(count, 2))
    value = 2 * np.sin(time / 900 + index[:, 0]) * (index[:, 1] - 0.3) + rng.normal(size=count)
    return Entries(index=index, value=value, time=time)


def twin_of(method):
    factors = method.factors

    def start(mode, j):
        mean, covariance = factors.starting_prior(mode)
        offset = np.sqrt(12) * (uniform_starts(factors.seed, mode, range(j, j + 1), RANK)[0] - 0.5)
        return mean + np.append(offset * factors.jitter[mode, :RANK], 0), covariance

    dynamics = [twin.Dynamics(*own[[RATE, VARIANCE], :SIZE]) for own in method.dynamics]
    return twin.Filter(start, dynamics, noise=1.0)


def run_kernel(method, entries, asked):
    """In the given order, under the starting priors, and with a flat filter's noise of 1."""
    method.grow(SHAPE)
    method.flat, answers = True, method._ask(asked)
    visits, scores = (
        np.arange(len(entries), dtype=np.int32),
        np.empty((len(entries), 2), np.float32),
    )
    method._filter(Batch(entries.index, entries.value, entries.time, visits, scores))
    return scores[:, 0], answers[:, 0]


@pytest.fixture(scope="module")
def both():
    entries, method = stream(), MovingFilter(2, Settings(rank=RANK))
    plain, means, answers = twin_of(method), [], []
    asked = Cells(index=entries.index[100:-10:100], time=entries.time[100:-10:100] + 20)
    for cell, value, time in zip(entries.index, entries.value, entries.time, strict=True):
        while (n := len(answers)) < len(asked) and asked.time[n] < time:
            answers.append(plain.predict(asked.index[n], asked.time[n]))
        means.append(plain.learn(cell, value, time))
    return method, plain, run_kernel(method, entries, asked), (means, answers)


def test_entries_and_asked_cells_get_the_twins_predictions(both):
    *_, found, expected = both
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-3)


@pytest.mark.parametrize(
    ("row", "name"), [(RATE, "rate"), (VARIANCE, "variance"), (MOMENTUM, "momentum")]
)
def test_the_dynamics_learn_as_the_twins_do(both, row, name):
    method, plain, *_ = both
    expected = [getattr(own, name) for own in plain.dynamics]
    np.testing.assert_allclose(method.dynamics[:, row, :SIZE], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("ahead", [0, 30, 600, 1e6])
def test_forecasts_are_the_twins(both, ahead):
    method, plain, *_ = both
    for (mode, j), node in plain.nodes.items():
        found = method.nodes(mode, [j], time=[method.now + ahead])
        mean, covariance = node.forecast(plain.dynamics[mode], method.now + ahead)
        np.testing.assert_allclose(found.mean[0], mean, atol=1e-3)
        np.testing.assert_allclose(found.covariance[0], covariance, rtol=1e-2, atol=1e-6)
