"""A series or variable that a stream first meets after its last choice."""

import numpy as np
import pandas as pd
import pytest

import cptool
from tests.model.tables import same_state

LENGTH = 1500
RNG = np.random.default_rng(0)
CELLS = RNG.integers(12, size=(2 * LENGTH, 2))
SIGNAL = RNG.normal(size=(2, 12))[[0, 1], CELLS].sum(axis=1) + 0.1 * RNG.normal(size=len(CELLS))
X = pd.DataFrame(CELLS, columns=["a", "b"]).assign(what=np.repeat(["early", "late"], LENGTH))
EARLY, LATE = slice(LENGTH), slice(LENGTH, None)
UNITS = {"far": (1e5, 200), "wide": (20, 4000), "narrow": (19, 0.001), "alike": (22, 6)}


def values(late):
    centre, scale = UNITS[late]
    return np.append(20 + 4 * SIGNAL[EARLY], centre + scale * SIGNAL[LATE])


def single_rows(model, where, y):
    for row, value in zip(where.to_dict("records"), y, strict=True):
        model.learn_one(row, value)
    return model


@pytest.mark.parametrize("batch_size", [1, 1100, 1800])
@pytest.mark.parametrize("late", ["far", "wide", "narrow"])
def test_a_series_of_another_size_gets_its_own_scale(late, batch_size):
    y = values(late)
    model = cptool.BSCPPlus(rank=3, batch_size=batch_size).partial_fit(X, y)
    assert "Sizes differ by what" in model.remarks()[0]
    for rows in (EARLY, LATE):
        assert model.score(X[rows], y[rows]) > 0.9
        lower, upper = model.predict_interval(X[rows])
        assert np.mean((lower < y[rows]) & (y[rows] < upper)) > 0.7


def test_neither_a_like_series_nor_an_outlier_nor_the_option_parts_the_scales():
    y = values("alike")
    y[LENGTH + 1] = 1e6
    assert len(cptool.BSCPPlus(rank=3, batch_size=100).partial_fit(X, y).remarks()) == 1
    shared = cptool.BSCPPlus(rank=3, batch_size=100, scales="shared").partial_fit(X, values("far"))
    assert not shared.remarks()


@pytest.mark.parametrize("late", ["far", "narrow"])
def test_single_rows_and_a_file_give_the_model_of_one_call(late, tmp_path):
    y, cut = values(late), LENGTH + 2
    single_rows(
        cptool.BSCPPlus(rank=3, batch_size=1).partial_fit(X[:1], y[:1]), X[1:cut], y[1:cut]
    ).save(tmp_path / "m")
    single = single_rows(cptool.load(tmp_path / "m"), X[cut:], y[cut:])
    whole = cptool.BSCPPlus(rank=3, batch_size=1).partial_fit(X, y)
    assert same_state(whole.model_, single.model_)
    for row in (0, -1):
        assert single.predict_one(X.iloc[row].tolist()) == pytest.approx(whole.predict(X)[row])


def test_it_may_follow_yes_and_no():
    y = np.append(SIGNAL[EARLY] > 0, values("far")[LATE])
    model = cptool.BSCPPlus(rank=3, batch_size=550).partial_fit(X, y)
    assert model.score(X[EARLY], y[EARLY]) > 0.4
    assert model.score(X[LATE], y[LATE]) > 0.9


def test_it_may_come_late_in_time():
    where, y = X.assign(time=X.index // 50), values("far")
    model = cptool.BSCPTime(rank=3, batch_size=100).partial_fit(where, y)
    assert model.score(where[-500:].assign(time=60), y[-500:]) > 0.8


def test_the_command_scores_both_sides_of_the_change(cli, tmp_path):
    X.assign(value=values("far")).to_csv(path := tmp_path / "a.csv", index=False)
    outcome = cli("stream", path, "--rank", 3, "--batch-size", 64, "--holdout", 0.1)
    assert "Sizes differ by what" in outcome.err


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("rows_alone", [2, 40])
def test_a_late_variable_may_open_with_an_outlier(place, rows_alone):
    y, where = values("far"), X.rename(columns={"what": "variable"})
    y[LENGTH + place], cut = -1e8, LENGTH + rows_alone
    table = pd.DataFrame({"early": y[EARLY], "late": np.nan})
    model = cptool.BSCPPlus(rank=3).partial_fit(X[EARLY][["a", "b"]], table)
    for row in range(LENGTH, cut):
        model.partial_fit(where[row : row + 1], y[row : row + 1])
    error = model.partial_fit(where[cut:], y[cut:]).predict(where[cut:]) - y[cut:]
    assert abs(error).mean() < 0.2 * y[cut:].std()
    assert model.remarks() == [
        "Left out 1 gross outlier (or --outliers keep): -100000000 at variable=late."
    ]
