import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cptool.entries import Prediction
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.gaussian import Gaussian
from cptool.likelihoods.scales import VariableScales
from cptool.likelihoods.transforms import Logarithm, Root


def learn(units, variable, value, batch_size):
    return units.learn(np.array(variable, np.int32)[:, None], np.array(value, float), batch_size)


def test_one_batch_gives_each_variable_its_mean_and_deviation():
    rng = np.random.default_rng(0)
    variable = rng.integers(2, size=2000)
    value = np.where(variable, 1e6, 1e-6) * rng.normal(5, 1, 2000)
    standard = learn(VariableScales(0, True), variable, value, 2000)
    for v in (0, 1):
        np.testing.assert_allclose(standard[variable == v], stats.zscore(value[variable == v]))


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_constant_or_absent_opening_does_not_fix_the_scale(batch_size):
    later = 7 + 500 * np.random.default_rng(0).normal(size=2000)
    units = VariableScales(0, True)
    assert not learn(units, [0] * 1000, [7] * 1000, batch_size).any()
    standard = learn(units, [0, 1] * 1000, later, batch_size)
    assert standard[-1000:].reshape(-1, 2).std(axis=0) == pytest.approx([1, 1], abs=0.25)
    assert units.of(np.array([0]))[0] == 7


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(0, 8))
def test_units_do_not_depend_on_where_whole_batches_are_cut(batch_size, batches):
    rng, cut = np.random.default_rng(batch_size), batch_size * batches
    variable, value = rng.integers(3, size=2500), rng.normal(size=2500)
    whole, pieces = VariableScales(0, True), VariableScales(0, True)
    first = learn(pieces, variable[:cut], value[:cut], batch_size)
    second = learn(pieces, variable[cut:], value[cut:], batch_size)
    np.testing.assert_array_equal(
        np.append(first, second), learn(whole, variable, value, batch_size)
    )


def test_without_centring_positive_values_stay_positive():
    assert (learn(VariableScales(0, centred=False), [0] * 3, [1, 2, 30], 3) > 0).all()


def test_a_log_forecast_is_the_log_normal_distribution():
    forecast = Forecast(Prediction(np.array([1.0]), np.array([0.25])), Gaussian(), Logarithm())
    law = stats.lognorm(0.5, scale=np.e)
    expected = [law.median(), law.std(), *law.interval(0.8)]
    assert np.ravel(list(forecast.columns(0.8).values())) == pytest.approx(expected)
    assert forecast.log_density(np.array([2.0])) == pytest.approx(law.logpdf(2))


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_a_root_forecast_is_the_distribution_of_the_power(degree):
    forecast = Forecast(Prediction(np.array([5.0]), np.array([0.25])), Gaussian(), Root(degree))
    draws = stats.norm(5, 0.5).ppf(np.linspace(0, 1, 100_001)[1:-1]) ** degree
    expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.1, 0.9])]
    assert np.ravel(list(forecast.columns(0.8).values())) == pytest.approx(expected, rel=1e-3)
    grid = np.linspace(draws[0], draws[-1], 2001)
    assert np.trapezoid(np.exp(forecast.log_density(grid)), grid) == pytest.approx(1, abs=1e-3)
    assert np.isfinite(forecast.log_density(np.zeros(1)))
