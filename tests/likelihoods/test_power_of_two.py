"""Methods that take values as given must work on large and tiny ones."""

import copy

import numpy as np
import pytest
import tensorly

import cptool
from cptool.bench.datasets import Dataset, Problems
from cptool.bench.splits import Split
from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.library.classes import class_for
from cptool.likelihoods.gaussian import Gaussian
from cptool.likelihoods.scaling import Scaling, Units
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from tests.model.tables import MODES, ratings, same_state

TABLE = ratings(1500, (12, 9, 3))
X, Y = TABLE[MODES], TABLE.rating.to_numpy() / np.sqrt(np.mean(TABLE.rating**2))


def near_one():
    return Scaling(Gaussian(), Units.NEAR_ONE, None, False)


def divide(scaling, value, batch_size=1):
    return np.concatenate([it.value for it in scaling.segments(np.array(value), batch_size)])


@pytest.mark.parametrize("batch_size", [1, 512])
@pytest.mark.parametrize("size", [0.5, 1, 4])
def test_values_of_order_one_are_left_as_given(size, batch_size):
    value = np.append([0.01, 0.05], size * np.random.default_rng(0).normal(size=1000))
    np.testing.assert_array_equal(divide(near_one(), value, batch_size), value)


@pytest.mark.parametrize("batch_size", [1, 512])
@pytest.mark.parametrize("size", [1e-9, 0.02, 300, 1e12])
def test_an_opening_of_zeros_does_not_fix_the_divisor(size, batch_size):
    divisor = near_one()
    assert not divide(divisor, np.zeros(2000), batch_size).any()
    seen = divide(divisor, size * Y, batch_size)
    assert 0.4 < np.sqrt(np.mean(seen**2)) < 2.5
    np.testing.assert_array_equal(seen[-900:] * divisor.overall.scale, size * Y[-900:])


@pytest.mark.parametrize("method", ["bscp1", "bscp2", "post", "bass-tucker", "cp-als", "nncp"])
@pytest.mark.parametrize("size", [2.0**-20, 2.0**10])
def test_a_change_of_units_changes_only_the_units(method, size):
    plain, scaled = (class_for(method)(rank=2).fit(X, y) for y in (Y, size * Y))
    np.testing.assert_allclose(
        scaled.predict(X, return_std=True), size * np.array(plain.predict(X, return_std=True))
    )


@pytest.mark.parametrize("cut", [1, 30, 700])
def test_resuming_is_exact_before_and_after_the_divisor_settles(cut, tmp_path):
    value = 500 * Y * np.minimum(np.arange(len(Y)) / 100, 1)
    cptool.BSCP2(rank=2).partial_fit(X[:cut], value[:cut]).save(tmp_path / "model")
    resumed = cptool.load(tmp_path / "model").partial_fit(X[cut:], value[cut:])
    assert same_state(resumed.model_, cptool.BSCP2(rank=2).partial_fit(X, value).model_)


def test_single_entries_are_in_the_same_units():
    model, rows = cptool.BSCP1(rank=2), X[:300].to_numpy().tolist()
    for row, value in zip(rows, 500 * Y, strict=False):
        model.learn_one(row, value)
    expected = cptool.BSCP1(rank=2).partial_fit(rows, 500 * Y[:300]).predict(rows)
    assert [*map(model.predict_one, rows)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["bscp2", "cp-als", "biases"])
def test_every_answer_is_in_the_users_units(method):
    plain, model = (class_for(method)().fit(X, y) for y in (Y, 1024 * Y))
    mean = model.predict(X)
    assert model.explain(X.iloc[0].to_dict()).total == pytest.approx(mean[0], rel=1e-4)
    places = tuple([model.ids(mode).index(str(id)) for id in X[mode]] for mode in MODES)
    dense = tensorly.cp_to_tensor(model.to_tensorly())
    np.testing.assert_allclose(dense[places], mean, rtol=1e-4, atol=0.01)
    best = [each.recommend("item", {"user": "u1"})["mean"] for each in (plain, model)]
    np.testing.assert_allclose(best[1], 1024 * best[0], rtol=1e-5)
    new = X[:40].assign(user="new")
    folded = copy.deepcopy(model).fold_in(new, 1024 * Y[:40], "user").predict(new)
    np.testing.assert_allclose(folded, 1024 * plain.fold_in(new, Y[:40], "user").predict(new))


def test_bench_divides_only_for_the_methods_that_need_it(tmp_path):
    X.assign(value=1024 * Y).to_csv(tmp_path / "large.csv", index=False)
    source = open_source(str(tmp_path / "large.csv"), Columns())
    problems = Problems(Dataset.read("large", source), Split("random"), 0.2, 0, 0)
    for name, scale in {"bscp-plus": 1024 * Y.std(), "bscp1": 1024}.items():
        problem = problems.suited_to(kind := method_class(name))
        (learner := problem.learner(kind, Settings(rank=2))).fit(problem.train)
        assert learner.scaling.overall.scale == pytest.approx(scale, rel=0.05)
