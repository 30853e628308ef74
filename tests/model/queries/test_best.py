"""Lists of what is likely to be chosen, and liked."""

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool.kernels.top import Shelf, Struck, liking
from tests.model.tables import MODES, clicks, fitted, same_state


def share_in_taste(lists, shift=0):
    return np.mean((lists.item.astype(int) - lists.user.astype(int) - shift) % 4 == 0)


def rated():
    """Of the items that a user would choose, those from 60 on are the good ones."""
    table = clicks()
    return table, 2 + 2.0 * (table.item >= 60) + np.random.default_rng(0).normal(0, 0.3, len(table))


@pytest.mark.parametrize("count", [1, 7, 2000])
def test_a_search_that_stops_early_finds_the_same_as_a_full_one(count):
    rng = np.random.default_rng(count)
    vectors = rng.normal(size=(1500, 8)) * rng.lognormal(size=(1500, 1))
    queries, tastes, appeals = (rng.normal(size=it) for it in ((9, 8), (9, 3), (1500, 3)))
    struck = Struck.of(np.unique(rng.integers(9 * 1500, size=3000)), np.arange(9) * 1500, 1500)
    scores = queries @ vectors.T
    scores *= np.where(scores > 0, liking(tastes @ appeals.T), 1)
    struck.strike_out(scores)
    chosen, found = Shelf(vectors, appeals).best(queries, count, struck, tastes)
    np.testing.assert_allclose(found, -np.sort(-scores)[:, :count], rtol=1e-4, atol=1e-5)
    own = np.take_along_axis(scores, chosen, axis=1)
    np.testing.assert_allclose(own[chosen >= 0], found[chosen >= 0], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("way", ["fit", "partial_fit"])
def test_lists_have_what_is_both_chosen_and_liked(way):
    model = getattr(cptool.BSCPFit(rank=3, refits=0), way)(*rated())
    best, by_mean = (model.recommend("item", each="user", top=5, by=by) for by in ("best", "mean"))
    assert share_in_taste(best) > 0.85 > 0.5 > share_in_taste(by_mean)
    assert (best.item.astype(int) >= 60).mean() > 0.9
    np.testing.assert_allclose(best["mean"], model.predict(best[["user", "item"]]))


def test_where_cells_occur_at_random_the_values_decide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers((300, 120), size=(6000, 2)), columns=["user", "item"])
    model = cptool.BSCPFit(rank=3, refits=0).fit(X, X.item / 30 + rng.normal(0, 0.1, len(X)))
    assert model.recommend("item", each="user", top=5).item.astype(int).min() >= 100


def test_a_full_grid_is_ranked_by_the_mean_and_keeps_no_factors():
    model, _, _ = fitted("bscp-fit")
    best, by_mean = (model.recommend("item", each=MODES[0], by=by) for by in ("best", "mean"))
    pd.testing.assert_frame_equal(best, by_mean)
    assert not any(map(len, model.model_.occurrence.presence.tables))


@pytest.mark.parametrize("way", ["fit", "partial_fit"])
def test_lists_change_with_the_context(way):
    model = getattr(cptool.BSCPFit(), way)(clicks(20_000, contexts=2))
    for shift in (0, 1):
        lists = model.recommend("item", {"when": f"c{shift}"}, each="user", top=5)
        assert share_in_taste(lists, shift) > 0.9


@pytest.mark.parametrize("values", [False, True])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("then", ["fold_in", "partial_fit"])
def test_new_users_get_their_own_lists(tmp_path, values, first, then):
    X, y = rated()
    new, y = X.user >= 260, y if values else pd.Series([None] * len(X))
    model = cptool.BSCPFit(rank=3, refits=0)
    getattr(model, first)(X[~new], y[~new] if values else None).save(tmp_path / "m")
    model = getattr(cptool.load(tmp_path / "m"), then)(X[new], y[new] if values else None)
    assert share_in_taste(model.recommend("item", {"user": list(range(260, 300))}, top=5)) > 0.85


def test_single_events_are_learned_as_batches_of_one_are():
    X, (single, batched) = clicks(700), (cptool.BSCPPlus(batch_size=1) for _ in range(2))
    for row in X.to_dict("records"):
        single.learn_one(row)
    assert same_state(single.model_, batched.partial_fit(X).model_)
    assert single.predict_one(row) == batched.predict(X[-1:])[0] > 0


def test_values_that_are_all_1_are_events_until_another_comes():
    X = clicks()
    model = cptool.BSCPPlus(rank=3).partial_fit(X, np.ones(len(X)))
    assert share_in_taste(lists := model.recommend("item", each="user", top=5)) > 0.85
    assert list(lists) == ["user", "item", "rank", "score"]
    assert "mean" in model.partial_fit(X[:50], np.arange(50) % 2).recommend("item")


def test_the_scores_of_all_cells_add_up_to_the_events():
    model = cptool.BSCPFit().fit(X := clicks())
    cells = pd.MultiIndex.from_product([range(300), range(120)], names=X.columns).to_frame()
    assert model.predict(cells).sum() == pytest.approx(len(X), rel=1e-3)
