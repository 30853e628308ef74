import numpy as np
import pytest

from cptool.bench.baselines.series import Interpolation, LastPeriod, LastValue
from cptool.entries import Cells, Entries
from cptool.errors import NotApplicable
from cptool.methods.settings import Settings

TRAIN = Entries(index=[[0], [1], [0], [0]], time=[5, 2, 1, 1], value=[10, 30, 1, 3])


def predicted(kind, series, times):
    method = kind(1, Settings())
    method.fit(TRAIN)
    return method.predict(Cells(index=np.array(series)[:, None], time=times)).mean.tolist()


@pytest.mark.parametrize(("kind", "between"), [(LastValue, 2), (Interpolation, 8)])
def test_after_between_at_before_and_new_series(kind, between):
    assert predicted(kind, [0, 0, 0, 1, 7], [9, 4, 1, 0, 3]) == [10, between, 2, 30, 14]


def test_interpolation_does_not_forecast():
    with pytest.raises(NotApplicable, match="last-value"):
        predicted(Interpolation, [0, 1], [6, 7])


@pytest.mark.parametrize("period", [7, 24])
def test_last_period_finds_the_period_despite_gaps_and_a_drift(period):
    rng = np.random.default_rng(0)
    series, step = np.indices((3, 12 * period)).reshape(2, -1)
    value = rng.normal(size=(3, period))[series, step % period] + 0.01 * step
    entries = Entries(index=series[:, None], time=1e9 + 600 * step, value=value)
    ahead = step >= 10 * period
    method = LastPeriod(1, Settings())
    method.fit(entries[~ahead & ((rng.random(len(step)) < 0.8) | (step >= 9 * period))])
    periods_back = step[ahead] // period - 9
    expected = value[ahead] - 0.01 * period * periods_back
    np.testing.assert_allclose(method.predict(entries[ahead]).mean, expected)
