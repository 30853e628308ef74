import numpy as np
import pytest

from cptool import BSCPPlus
from cptool.entries import Prediction
from cptool.likelihoods.residuals import Groups, Residuals

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("levels", [[1.0], [0, 1, 1, 4], np.arange(20) ** 2 / 50])
def test_answers_are_interpolated_between_the_groups(levels):
    levels, asked = np.array(levels, float), RNG.uniform(-1, 9, (5, 40))
    stds, residuals = RNG.random(len(levels)), RNG.normal(size=(len(levels), 50))
    groups, table = (
        Groups(levels, stds, residuals),
        [stds, residuals.mean(1), (residuals**2).mean(1)],
    )
    found = groups.moments(asked, 2)
    np.testing.assert_allclose(found, [np.interp(asked, levels, it) for it in table])
    singles = [groups.moments(level, 2)[:3] for level in asked[0].tolist()]
    np.testing.assert_allclose(singles, found[:, 0].T)


@pytest.mark.parametrize("count", [1000, 40_000])
def test_the_groups_do_not_depend_on_when_they_were_last_asked_for(count):
    asked, restored, level = Residuals(), Residuals(), np.linspace(-2, 2, 9)
    for mean in RNG.normal(size=(count // 10, 10)):
        asked.add(mean + RNG.normal(size=10), Prediction(mean, np.ones(10)), 0, 1)
        asked.groups()
    restored.restore(asked.state())
    np.testing.assert_array_equal(*(it.groups().ends(level, 0.9) for it in (asked, restored)))


@pytest.mark.parametrize("count", [18_000, 50_000])
def test_intervals_cover_after_a_file_that_lists_its_zeros_last(count):
    rng = np.random.default_rng(1)
    cells, value = rng.integers(0, 100, (count, 2)), rng.gamma(4, size=count)
    value[count // 2 :] = 0
    test = rng.random(count) < 0.1
    model = BSCPPlus().partial_fit(cells[~test], value[~test])
    lower, upper = model.predict_interval(cells[test])
    assert np.mean((lower <= value[test]) & (value[test] <= upper)) > 0.87
