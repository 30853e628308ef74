import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.kernels.top import top_columns
from tests.model.tables import MODES, fitted, ratings, sensors


def every_cell(model, modes=MODES):
    cells = pd.MultiIndex.from_product([model.ids(mode) for mode in modes], names=modes)
    cells = cells.to_frame(index=False)
    mean, std = model.predict(cells, return_std=True)
    lower, upper = model.predict_interval(cells)
    return cells.assign(mean=mean, std=std, lower=lower, upper=upper)


@pytest.mark.parametrize("count", [1, 10, 64, 65, 300])
def test_the_kernel_equals_a_stable_sort(count):
    scores = np.random.default_rng(count).integers(40, size=(9, 200)).astype(float)
    scores[0], scores[1, :195] = -np.inf, -np.inf
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    np.testing.assert_array_equal(top_columns(scores, count), expected)


@pytest.mark.parametrize(
    ("method", "by"),
    [
        *(("bscp-plus", by) for by in ("mean", "lower", "upper")),
        *((method, "mean") for method in ("bscp2", "cp-als", "tucker-als", "biases")),
    ],
)
def test_every_users_list_is_the_top_of_predict_without_the_excluded(method, by):
    model, X, _ = fitted(method)
    seen = X[:40].astype(str)
    cells = every_cell(model).query("place == 'p1'")
    cells = cells[~(cells.user + "/" + cells.item).isin(seen.user + "/" + seen.item)]
    expected = cells.sort_values(by, ascending=False).groupby("user").head(7)
    listed = model.recommend("item", {"place": "p1"}, each="user", exclude=X[:40], top=7, by=by)
    pd.testing.assert_frame_equal(
        *(
            t[expected.columns].sort_values("user", kind="stable", ignore_index=True)
            for t in (listed, expected)
        )
    )
    assert (listed["rank"] == listed.groupby("user").cumcount() + 1).all()


@pytest.mark.parametrize("method", ["bscp-fit", "bscp2", "bass-tucker-adf"])
@pytest.mark.parametrize("given", [{}, {"user": "u3"}])
def test_modes_not_given_are_averaged_over(method, given):
    model, _, _ = fitted(method)
    cells = every_cell(model).query("user == 'u3'" if given else "user == user").groupby("item")
    listed = model.recommend("item", given, top=99).set_index("item").sort_index()
    spread = cells["std"].agg(lambda std: np.mean(std**2)) + cells["mean"].var(ddof=0)
    np.testing.assert_allclose(listed["mean"], cells["mean"].mean(), rtol=1e-4)
    np.testing.assert_allclose(listed["std"], np.sqrt(spread), rtol=0.02)


@pytest.mark.parametrize("scales", ["auto", "shared"])
def test_an_average_over_contexts_is_not_given_the_tail_of_the_noise(scales):
    rng = np.random.default_rng(0)
    cells = rng.integers((20, 10, 30), size=(20_000, 3))
    place, noise = rng.normal(size=30), rng.exponential(0.05, len(cells))
    model = cptool.BSCPFit(rank=3, scales=scales).fit(cells, place[cells[:, 2]] + noise - 5)
    listed = model.recommend(1, {0: 3}, by="mean")
    np.testing.assert_allclose(listed["std"], place.std(), rtol=0.02)
    np.testing.assert_allclose(listed["upper"] - listed["mean"], 1.645 * place.std(), rtol=0.03)
    np.testing.assert_allclose(listed["mean"] - listed["lower"], 1.645 * place.std(), rtol=0.03)


@pytest.mark.parametrize("scales", ["auto", "shared"])
def test_the_average_of_counts_over_contexts_is_that_of_their_predictions(scales):
    rng = np.random.default_rng(0)
    cells = rng.integers((20, 10, 30), size=(20_000, 3))
    model = cptool.BSCPFit(rank=3, root=2, scales=scales).fit(
        cells, rng.poisson((cells[:, 2] / 2) ** 2)
    )
    listed = model.recommend(1, {0: 3}, by="mean", top=1)
    each = model.predict([(3, listed.iloc[0]["col2"], place) for place in range(30)])
    assert listed["mean"].item() == pytest.approx(each.mean(), rel=0.02)


def test_variables_are_ranked_and_averaged_in_the_users_units():
    table = sensors()
    model = cptool.BSCPFit(rank=3, time="time").fit(table.iloc[:, :2], table.iloc[:, 2:])
    by_variable = model.recommend("variable", {"station": "s1"})
    assert list(by_variable["variable"]) == ["dust", "damp", "ozone"]
    mine = model.predict(table[table.station == "s1"])
    np.testing.assert_allclose(by_variable["mean"], mine.mean(axis=0)[[0, 2, 1]], rtol=1e-4)
    averaged = model.recommend("station").set_index("station")
    assert averaged["mean"]["s1"] == pytest.approx(mine.mean(), rel=1e-4)


def test_a_binary_model_ranks_by_probability():
    table = ratings()
    yes = table.rating > table.rating.median()
    model = cptool.BSCPPlus(rank=3, noise="binary").fit(table[MODES], yes)
    expected = every_cell(model).query("user == 'u1' and place == 'p0'").nlargest(5, "mean")
    listed = model.recommend("item", {"user": "u1", "place": "p0"}, top=5)
    np.testing.assert_allclose(listed["mean"], expected["mean"])


def test_new_users_keep_their_own_exclusions():
    model, _, _ = fitted("bscp-plus")
    best = model.recommend("item", {"user": "a"}, top=2)["item"]
    listed = model.recommend("item", {"user": ["a", "b"]}, exclude=[("a", best[0])], top=1)
    assert list(listed["item"]) == [best[1], best[0]]


def test_mistakes_are_named():
    model, _, _ = fitted("cp-als")
    with pytest.raises(CptoolError, match="no intervals"):
        model.recommend("item", by="lower")
    with pytest.raises(CptoolError, match="cannot be given too"):
        model.recommend("item", {"item": 7})


def shoppers(names):
    """Few people, and more shops than people. Each person has had the first three items."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(dict(zip(names, rng.integers([[40], [4], [9]], size=(3, 900)), strict=True)))
    model = cptool.BSCPPlus(rank=3).fit(X, rng.normal(size=900))
    return model, X[X.item < 3].assign(**{names[0]: 39})


def test_what_a_user_has_had_is_left_out_though_there_are_more_shops():
    model, had = shoppers(["shop", "user", "item"])
    listed = model.recommend("item", {"shop": 3, "user": 1}, exclude=had)
    assert sorted(listed["item"]) == list("345678")


def test_whose_pairs_to_leave_out_is_asked_where_it_is_not_plain():
    model, had = shoppers(["at", "by", "item"])
    with pytest.raises(CptoolError, match=r"given by or with the given at.*`exclude_by`"):
        model.recommend("item", {"by": 1, "at": 3}, exclude=had)
    assert len(model.recommend("item", {"by": 1, "at": 3}, exclude=had, exclude_by="by")) == 6
    assert len(model.recommend("item", {"at": 3}, each="by", exclude=had)) == 4 * 6


def test_two_names_of_one_mode_both_count():
    model, _, _ = fitted("bscp-plus")
    assert list(model.recommend("item", {"user": "u1", "User": "u2"}, top=1).user) == ["u1", "u2"]
