import copy
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import cptool
from cptool import CptoolError
from cptool.library.classes import class_for
from tests.model.tables import EVERY_METHOD, MODES, fitted, ratings, same_state, sensors

VARIABLES = ["dust", "ozone", "damp"]


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_every_class_is_public_clones_saves_and_copies(method, tmp_path):
    model, X, _ = fitted(method)
    assert getattr(cptool, type(model).__name__) is type(model) is class_for(method)
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "model_")
    model.save(tmp_path / "m")
    for twin in (cptool.load(tmp_path / "m"), copy.deepcopy(model)):
        np.testing.assert_array_equal(twin.predict(X, True), model.predict(X, True))


def test_a_class_offers_only_its_methods_parameters():
    assert "nodes" in inspect.signature(cptool.BSCP2).parameters
    assert not hasattr(cptool.CPALS(), "partial_fit")
    assert repr(cptool.BSCP2(rank=3)) == "BSCP2(rank=3)"
    with pytest.raises(TypeError, match="nodes"):
        cptool.BSCP1(nodes=3)
    with pytest.raises(CptoolError, match="no parameter 'nodes'"):
        cptool.BSCP1().set_params(nodes=3)


def test_cross_validation_and_grid_search():
    table, folds = ratings(), KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(cptool.BSCPFit(rank=3), table[MODES], table.rating, cv=folds).min() > 0.9
    search = GridSearchCV(cptool.CPALS(), {"rank": [1, 2]}, cv=folds).fit(
        table[MODES], table.rating
    )
    assert search.best_params_ == {"rank": 2}


def test_the_library_needs_neither_scikit_learn_nor_the_commands():
    code = (
        "import sys, cptool; cptool.BSCP1(rank=3).fit([[1, 2]], [3]).predict([[1, 2]]);"
        "assert not {'sklearn', 'typer', 'rich', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_layout_gives_the_same_answer():
    ids = np.random.default_rng(0).integers(9, size=(300, 2))
    y = ids.prod(axis=1) / 10
    layouts = [
        np.asfortranarray(ids),
        np.repeat(ids, 2, axis=1)[:, ::2],
        ids.astype(">i2"),
        ids.astype(float),
        ids.astype(str),
        ids.tolist(),
        pd.DataFrame(ids),
        pd.DataFrame(ids, columns=["a", "b"], index=range(300, 0, -1)).astype("category"),
    ]
    expected = cptool.BSCPPlus(rank=3).fit(ids, y).predict(ids)
    for X in layouts:
        np.testing.assert_array_equal(cptool.BSCPPlus(rank=3).fit(X, y).predict(X), expected)


def test_named_columns_may_come_in_any_order():
    model, X, _ = fitted("bscp-plus")
    np.testing.assert_array_equal(model.predict(X[MODES[::-1]].assign(x=1)), model.predict(X))


def test_an_id_is_its_text():
    model = cptool.BSCPPlus(rank=3).partial_fit([("7", "a"), ("8", "a")], [5, 1])
    assert len(set(model.predict([(7, "a"), ("7", "a"), (7.0, " a ")]))) == 1


def test_a_new_id_gets_a_wider_interval_and_changes_nothing():
    model, X, _ = fitted("bscp-plus")
    before = copy.deepcopy(model)
    _, std = model.predict(pd.concat([X[:1], X[:1].assign(user="new")]), return_std=True)
    model.predict_one(("newer", 0, "p0"))
    assert std[1] > 2 * std[0]
    assert same_state(model.model_, before.model_)


@pytest.mark.parametrize("kind", ["BSCP1", "BSCP2", "BSCPPlus", "POST"])
def test_three_rows_saved_and_three_more_equal_six(kind, tmp_path):
    table, make = ratings(6), getattr(cptool, kind)
    whole = make(rank=3, batch_size=1).partial_fit(table[MODES], table.rating)
    make(rank=3, batch_size=1).partial_fit(table[MODES][:3], table.rating[:3]).save(tmp_path / "m")
    resumed = cptool.load(tmp_path / "m").partial_fit(table[MODES][3:], table.rating[3:])
    assert same_state(whole.model_, resumed.model_)


@pytest.mark.parametrize("as_dict", [False, True])
def test_one_entry_at_a_time_equals_batches_of_one(as_dict):
    table = ratings(300)
    single = cptool.BSCP2(rank=3)
    for row, y in zip(table[MODES].to_dict("records"), table.rating, strict=True):
        x = row if as_dict else tuple(row.values())
        assert np.isfinite(single.predict_one(x))
        single.learn_one(x, y)
    single.learn_one(x, float("nan"))
    whole = cptool.BSCP2(rank=3).partial_fit(table[MODES], table.rating)
    assert same_state(single.model_, whole.model_)
    assert single.predict_one(x) == pytest.approx(whole.predict(table[MODES][-1:])[0])


def test_a_copy_learns_single_entries_apart_from_its_original():
    model = cptool.BSCPPlus(rank=3).partial_fit([(1, 1), (True, 2)], [1, 5])
    twin = copy.deepcopy(model)
    twin.learn_one((3, 3), 2)
    assert (model.ids(0), twin.ids(0)) == (["1", "True"], ["1", "True", "3"])
    rows = [(1, 2), (True, 2)] * 2
    assert list(map(twin.predict_one, rows)) == pytest.approx(twin.predict(rows))


def test_refused_values_leave_no_trace():
    model = cptool.BSCPPlus(rank=3, noise="binary").partial_fit([(1, 1), (1, 2)], [0, 1])
    before = copy.deepcopy(model)
    for learn in (lambda: model.partial_fit([(5, 5)], [2]), lambda: model.learn_one((5, 5), 2)):
        with pytest.raises(CptoolError, match="0 and 1"):
            learn()
    assert same_state(model.model_, before.model_)


def test_changed_parameters_cannot_carry_on():
    model, X, y = fitted("bscp-plus")
    with pytest.raises(CptoolError, match="contradicts"):
        model.set_params(rank=5).partial_fit(X, y)
    assert model.fit(X, y).model_.rank == 5


def test_a_fit_goes_on_as_a_stream():
    model, X, y = fitted("bscp-fit")
    assert model.partial_fit(X, y).model_.entries == 2 * len(y)
    assert model.score(X, y) > 0.9


def test_fit_shuffles_for_a_one_pass_method():
    table = ratings().sort_values("rating")
    assert (
        cptool.BSCP2(rank=3).fit(table[MODES], table.rating).score(table[MODES], table.rating) > 0.8
    )


def test_rank_auto_is_chosen_and_kept():
    model, X, y = fitted("bscp-plus", rank="auto")
    assert model.rank == "auto"
    assert model.partial_fit(X, y).model_.rank in range(1, 32)


@pytest.mark.parametrize("log", [False, True])
def test_a_wide_table_is_answered_in_each_variables_units(log):
    table = sensors()
    X, truth = table[["station", "time"]], table[VARIABLES]
    hidden = np.random.default_rng(0).random(truth.shape) < 0.15
    model = cptool.BSCPFit(rank=3, time="time", log=log).fit(X, truth.mask(hidden))
    lower, upper = model.predict_interval(X)
    assert np.abs(model.predict(X) / truth.to_numpy() - 1)[hidden].mean() < 0.03
    assert 0.8 < ((lower < truth) & (truth < upper)).to_numpy()[hidden].mean() < 0.99
    np.testing.assert_array_equal(model.predict(X.assign(variable="ozone")), model.predict(X)[:, 1])


def test_mistakes_are_named():
    with pytest.raises(CptoolError, match="learned nothing"):
        cptool.BSCP1().predict([[1, 2]])
    with pytest.raises(CptoolError, match="above zero"):
        cptool.BSCP1(log=True).fit([[1, 2]], [0])
    with pytest.raises(CptoolError, match="no entries"):
        cptool.BSCP1().fit([[1, 2]], [np.nan])
    with pytest.raises(CptoolError, match="rank must be"):
        cptool.BSCP1(rank="many").fit([[1, 2]], [1])
