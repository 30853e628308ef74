"""Means and bounds stay within what is possible, and intervals hold at every level."""

import numpy as np
import pandas as pd
import pytest

import cptool
from tests.model.tables import MODES, ratings

TABLE = ratings(20_000)
X, Y = TABLE[MODES], TABLE.rating.to_numpy()
STARS = np.round(2 * (Y - Y.mean()) + 3).clip(1, 5)
PLAYS = np.round(20 * np.exp(Y - Y.mean()) * np.random.default_rng(0).lognormal(0, 1, len(Y)))


@pytest.fixture(scope="module")
def rated():
    return cptool.BSCPPlus(rank=3).fit(X, STARS)


def test_ratings_stay_on_their_scale_in_the_same_order(rated):
    free = cptool.BSCPPlus(rank=3, limits="none").fit(X, STARS).predict(X)
    mean, (lower, upper) = rated.predict(X), rated.predict_interval(X)
    assert free.min() < 1 < mean.min()
    assert mean.max() < 5 < free.max()
    assert (lower.min(), upper.max()) == (1, 5)
    np.testing.assert_array_equal(pd.Series(mean).rank(), pd.Series(free).rank())
    np.testing.assert_allclose(mean, free.clip(1, 5), atol=0.003)
    assert rated.predict_one(X.iloc[free.argmax()].tolist()) == pytest.approx(mean.max())


def test_amounts_are_never_negative_but_have_no_ceiling():
    amounts = (Y - np.quantile(Y, 0.3)).clip(0)
    table = pd.DataFrame({"amount": amounts, "level": Y - Y.mean()})
    model = cptool.BSCPPlus(rank=3).fit(X, table)
    lower, upper = model.predict_interval(X, 0.99)
    assert lower[:, 0].min() == 0 <= model.predict(X)[:, 0].min()
    assert lower[:, 1].min() < table.level.min()
    assert model.model_.scaling.ranges.limits(np.array([0])).ceiling == np.inf
    assert (lower <= upper).all()


def test_a_trend_in_whole_numbers_has_no_ceiling():
    day, meter = np.divmod(np.arange(1000), 10)
    where = pd.DataFrame({"meter": meter, "time": day})
    model = cptool.BSCPTime(rank=3).partial_fit(where, day // 5)
    assert model.predict_interval(where[:1].assign(time=110), 0.99)[1] > 19


@pytest.mark.parametrize("values", [STARS, PLAYS], ids=["limited", "rooted"])
def test_explain_adds_up_to_the_mean_and_the_factors_to_the_score(values, tmp_path):
    model = cptool.BSCPPlus(rank=3).fit(X, values)
    cell = X.iloc[model.predict(X).argmax()].to_dict()
    explanation, root = model.explain(cell), model.model_.scaling.choices.root
    assert explanation.total**root == pytest.approx(explanation.prediction["mean"])
    assert abs(adjustment := explanation.parts["adjustment"]) > 0.01
    tensor = model.to_tensorly()
    place = tuple(model.ids(mode).index(str(cell[mode])) for mode in MODES)
    assert tensor.to_tensor()[place] == pytest.approx(explanation.total - adjustment)
    model.export(tmp_path)
    assert {tensor.scale, *pd.read_csv(tmp_path / "components.csv").scale} == {explanation.scale}
    best = model.recommend("item", {"user": cell["user"], "place": cell["place"]}, top=20)
    assert (np.diff(best["mean"]) < 0).all()
    np.testing.assert_allclose(best["mean"], model.predict(best[MODES]), rtol=1e-5)


@pytest.mark.parametrize("kind", [cptool.BSCPPlus, cptool.BSCPFit])
def test_intervals_follow_the_level_and_the_tails(kind):
    noisy = Y + 0.03 * Y**2 * np.random.default_rng(0).standard_t(3, len(Y))
    covered = {}
    for noise in ("auto", "gaussian"):
        model, truth = kind(rank=3, noise=noise).fit(X[4000:], noisy[4000:]), noisy[:4000]
        inside = [
            (lower <= truth) & (truth <= upper)
            for lower, upper in (model.predict_interval(X[:4000], level) for level in (0.9, 0.99))
        ]
        highest = np.argsort(model.predict(X[:4000]))[-400:]
        covered[noise] = inside[0].mean(), inside[0][highest].mean(), inside[1].mean()
    assert covered["auto"] == pytest.approx((0.9, 0.88, 0.99), rel=0.07)
    assert covered["auto"][2] > 0.98 > covered["gaussian"][2]
    assert covered["gaussian"][1] < 0.7


def test_a_small_sparse_stream_is_as_good_as_the_mean():
    rng = np.random.default_rng(0)
    index, stars = rng.integers(300, size=(2100, 2)), rng.integers(1, 6, 2100)
    for values in (stars, stars == 5):
        model = cptool.BSCPPlus(rank=3).partial_fit(index[:100], values[:100])
        assert model.score(index[100:], values[100:]) > -0.06


def test_a_small_stream_is_as_good_as_biases_and_still_grows_into_more():
    rng = np.random.default_rng(0)
    index = rng.integers((4, 4, 30, 12), size=(20_000, 4))
    effect, across = rng.normal(size=(2, 4, 30))[:, range(4), index]
    values = 3 * effect[:, 2] + across[:, 0] * across[:, 3] + 0.1 * rng.normal(size=len(index))
    streamed, whole = cptool.BSCPPlus(), cptool.BSCPPlus().partial_fit(index, values)
    small = streamed.partial_fit(index[:100], values[:100]).score(index, values)
    assert 1 - small < 1.06 * (
        1 - cptool.Biases().fit(index[:100], values[:100]).score(index, values)
    )
    grown = streamed.partial_fit(index[100:], values[100:]).score(index, values)
    assert 1 - grown < 1.2 * (1 - whole.score(index, values)) < 0.01


def test_the_least_of_amounts_over_many_decades_keep_their_size():
    amounts = 10 ** (2 * Y)
    mean = cptool.BSCPPlus(rank=3, log=True).fit(X, amounts).predict(X)
    assert np.median((mean / amounts)[amounts < np.quantile(amounts, 0.1)]) < 2
