"""The model finds its root, yes/no values and series of their own size, unless told otherwise."""

import copy

import numpy as np
import pytest

import cptool
from cptool import CptoolError
from cptool.likelihoods.choices import Choices
from tests.model.tables import MODES, ratings, same_state, sensors

TABLE = ratings(6000)
X, Y = TABLE[MODES], TABLE.rating.to_numpy()
RNG = np.random.default_rng(0)
RATE = 100 * np.exp(Y - Y.mean())
PLAYS = np.round(RATE * RNG.lognormal(-0.5, 1, len(Y)))
LIKED = (Y + 0.3 * RNG.normal(size=len(Y)) > np.quantile(Y, 0.8)) * 1.0
KINDS = pytest.mark.parametrize("kind", [cptool.BSCPPlus, cptool.BSCPFit])


def chosen(model):
    return model.model_.scaling.choices


def typical_error(model, truth):
    return np.median(abs(model.predict(X) - truth))


@KINDS
def test_skewed_amounts_get_a_root_and_still_a_mean(kind, tmp_path):
    model, plain = kind(rank=3).fit(X, PLAYS), kind(rank=3, root=1).fit(X, PLAYS)
    assert (chosen(model).root, chosen(plain).root) == (4, 1)
    assert "fourth root" in model.remarks()[0]
    assert typical_error(model, RATE) < 0.7 * typical_error(plain, RATE)
    assert model.predict(X).mean() == pytest.approx(PLAYS.mean(), rel=0.1)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(cptool.load(tmp_path / "m").predict(X), model.predict(X))
    assert model.predict_one(X.iloc[0].tolist()) == pytest.approx(model.predict(X[:1]).item())


def test_skewed_values_that_are_exactly_of_low_rank_get_none():
    rng = np.random.default_rng(0)
    index = rng.integers(20, size=(5000, 3))
    value = rng.lognormal(0, 0.9, (3, 20, 2))[[0, 1, 2], index].prod(axis=1).sum(axis=1)
    assert np.mean((value - value.mean()) ** 3) > 5 * value.std() ** 3
    assert chosen(cptool.BSCPFit(rank=3).fit(index, value)) == Choices()


def test_ordinary_values_and_other_methods_are_left_alone():
    assert chosen(cptool.BSCPPlus(rank=3).fit(X, Y)) == Choices()
    for values in (PLAYS, LIKED):
        assert not cptool.POST(rank=3).fit(X, values).remarks()
    assert chosen(cptool.BSCPPlus(rank=3, log=True).fit(X, PLAYS + 1)) == Choices()
    with pytest.raises(CptoolError, match="`root` goes with neither"):
        cptool.BSCPPlus(log=True, root=2).fit(X, PLAYS + 1)


@KINDS
def test_zeros_and_ones_are_yes_and_no(kind):
    model = kind(rank=3).fit(X, LIKED)
    np.testing.assert_array_equal(
        model.predict(X), kind(rank=3, noise="binary").fit(X, LIKED).predict(X)
    )
    assert "yes/no" in model.remarks()[0]
    assert not kind(rank=3, noise="gaussian").fit(X, LIKED).remarks()


@pytest.mark.parametrize("first", [100, 3000])
@pytest.mark.parametrize("kind", [cptool.BSCPPlus, cptool.BSCPTime])
def test_a_later_two_ends_yes_no(kind, first, tmp_path):
    where = X.assign(time=X.index // 100) if kind is cptool.BSCPTime else X
    counts = LIKED + (np.quantile(Y, 0.97) < Y) * (X.index >= first + 50)
    model = kind(rank=3, batch_size=50).partial_fit(where[:first], counts[:first])
    assert chosen(model).yes_no
    model.save(tmp_path / "m")
    model = cptool.load(tmp_path / "m").partial_fit(where[first:], counts[first:])
    assert not chosen(model).yes_no
    last = where[-1000:].assign(time=60) if "time" in where else where[-1000:]
    assert model.score(last, counts[-1000:]) > 0.4
    assert same_state(model.model_, kind(rank=3, batch_size=50).partial_fit(where, counts).model_)


def test_a_refused_call_undoes_a_choice():
    model = cptool.BSCPPlus(rank=3).partial_fit(X[:100], LIKED[:100])
    before = copy.deepcopy(model)
    with pytest.raises(CptoolError, match="1e150"):
        model.partial_fit(X, np.append(PLAYS[1:], 1e200))
    assert same_state(model.model_, before.model_)


def test_the_opening_is_kept_only_until_the_last_choice():
    model = cptool.BSCPPlus(rank=3).partial_fit(X[:1000], Y[:1000])
    assert len(model.model_.state()["scaling/opening"]) == 1000
    assert "scaling/opening" not in model.partial_fit(X[:24], Y[:24]).model_.state()
    assert "scaling/opening" not in cptool.BSCPFit(rank=3).fit(X[:50], Y[:50]).model_.state()


@pytest.mark.parametrize("kind", [cptool.BSCPTimeFit, cptool.BSCPFit, cptool.BSCPPlus])
def test_series_of_different_sizes_get_their_own_scales(kind, tmp_path):
    table = sensors().melt(["station", "time"], var_name="what").sample(frac=1, random_state=0)
    where, small = table.iloc[:, :3], (table.what == "ozone") & (np.arange(len(table)) < 200)
    errors = []
    for scales in ("auto", "shared"):
        model = kind(rank=3, scales=scales, root=1)  # a root would even out shared scales too
        model.fit(where[200:], table.value[200:]).save(tmp_path / scales)
        model = cptool.load(tmp_path / scales)
        errors.append(np.std(model.predict(where[small]) - table.value[small]))
    assert errors[0] < min(table.value[small].std() / 2, errors[1] / 20)
    model = cptool.load(tmp_path / "auto")
    assert "by what" in model.remarks()[0]
    given = {"station": "s1", "time": table.time.iloc[300]}
    best = model.recommend("what", given)
    assert best.what.tolist() == ["dust", "damp", "ozone"]
    np.testing.assert_allclose(
        best["mean"],
        model.predict(best[list(where)] if "time" in best else best.assign(**given)[list(where)]),
        rtol=1e-5,
    )
    lower, upper = model.predict_interval(where[:1].assign(what="never seen"))
    assert lower.item() < 0.05 < 3000 < upper.item()


@pytest.mark.parametrize("size", [1, 1000], ids=["one scale", "series"])
def test_single_rows_under_a_root_get_the_means_of_a_batch(size):
    values = PLAYS * np.where(X.place == X.place[0], size, 1)
    model = cptool.BSCPPlus(rank=3, root=4).partial_fit(X, values)
    assert (chosen(model).series is None) == (size == 1)
    rows = [*X[:200].to_numpy().tolist(), ["never", "seen", X.place[0]]]
    np.testing.assert_allclose([*map(model.predict_one, rows)], model.predict(rows), rtol=1e-6)
