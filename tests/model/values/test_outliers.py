"""A gross value is as good as missing wherever it comes, and a real peak is not."""

import json

import numpy as np
import pandas as pd
import pytest

import cptool
from tests.model.tables import MODES, ratings, same_state, sensors

TABLE = ratings()
X, Y = TABLE[MODES], TABLE.rating.to_numpy()


def spoiled(values, place, by=1000):
    values = np.array(values, float)
    values[place] = by * abs(values).max() + np.array(place)  # a repeated one would be a code
    return values


def error(model):
    return np.sqrt(np.mean((model.predict(X) - Y) ** 2))


@pytest.mark.parametrize("kind", [cptool.BSCPPlus, cptool.BSCPFit])
@pytest.mark.parametrize(("place", "by"), [(0, 1000), (1500, -1000), (-1, 1000)])
def test_it_is_as_if_missing(kind, place, by):
    model = kind(rank=3).fit(X, spoiled(Y, place, by))
    assert error(model) < 1.1 * error(kind(rank=3).fit(X, Y))
    (remark,) = model.remarks()
    user, item, where = X.iloc[place]
    assert f"at user={user} item={item} place={where}" in remark
    assert error(kind(rank=3, outliers="keep").fit(X, spoiled(Y, place, by))) > 5 * error(model)


@pytest.mark.parametrize("place", [0, 1, 700, 2000])
def test_it_does_no_harm_row_by_row(place):
    models = cptool.BSCPPlus(rank=3), cptool.BSCPPlus(rank=3)
    for model, values in zip(models, (Y, spoiled(Y, place)), strict=True):
        for row, value in zip(X.to_numpy().tolist(), values, strict=True):
            model.learn_one(row, value)
    assert [model.model_.scaling.outliers for model in models] == [0, 1]
    assert error(models[1]) < 1.1 * error(models[0])


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_one_column_of_a_wide_table_is_judged_by_itself(learn):
    table = sensors()
    where, values = table[["station", "time"]], table[["dust", "ozone", "damp"]]
    # The bad ozone is far smaller than any dust.
    model = getattr(cptool.BSCPTime(rank=3), learn)(
        where, values.assign(ozone=spoiled(values.ozone, 0))
    )
    assert "station=s0 variable=ozone time=2024-01-30" in model.remarks()[0]
    np.testing.assert_allclose(model.predict(where[-5:]), values[-5:], rtol=0.1)


@pytest.mark.parametrize("batch_size", [1, 64, 1500])
def test_calls_of_whole_batches_add_up_even_through_a_file(batch_size, tmp_path):
    values = spoiled(Y, [0, 900, 1700])
    whole = cptool.BSCPPlus(rank=3, batch_size=batch_size).partial_fit(X, values)
    pieces, step = (
        cptool.BSCPPlus(rank=3, batch_size=batch_size),
        batch_size * (300 // batch_size + 1),
    )
    for start in range(0, len(X), step):
        pieces.partial_fit(X[start : start + step], values[start : start + step]).save(
            tmp_path / "m"
        )
        pieces = cptool.load(tmp_path / "m")
    assert whole.model_.scaling.outliers == 3
    assert same_state(whole.model_, pieces.model_)


@pytest.mark.parametrize("values", [Y, np.exp(3 * Y).round(), Y > 3], ids=["plain", "root", "yes"])
def test_single_rows_give_the_model_of_one_call(values):
    values, single = spoiled(values, [2, 1700]), cptool.BSCPPlus(rank=3, batch_size=1)
    for row, value in zip(X.to_numpy().tolist(), values, strict=True):
        single.learn_one(row, value)
    whole = cptool.BSCPPlus(rank=3, batch_size=1).partial_fit(X, values)
    assert same_state(whole.model_, single.model_)


@pytest.mark.parametrize("batch_size", [1, None])
def test_a_heavy_tail_and_a_lasting_change_are_learned(batch_size):
    rng = np.random.default_rng(0)
    plays, wet = rng.lognormal(5, 1.5, len(X)), rng.random(len(X)) < 0.02
    for values in (plays, wet * plays):
        model = cptool.BSCPPlus(rank=3, batch_size=batch_size).partial_fit(X, values)
        assert not model.model_.scaling.outliers
    model = cptool.BSCPPlus(rank=3, batch_size=batch_size).partial_fit(X, Y).partial_fit(X, Y + 1e4)
    assert model.model_.scaling.outliers <= 5
    assert model.predict(X).mean() > 4000


def test_an_id_whose_values_are_all_large_is_no_outlier():
    rare = X.assign(item=X.item.mask(X.index % 400 == 0, -1))
    model = cptool.BSCPFit(rank=3).fit(rare, np.where(rare.item < 0, 5000 * Y, Y))
    assert not model.model_.scaling.outliers


def test_it_is_not_folded_in():
    mine = (X.user == "u1").to_numpy()
    model = cptool.BSCPFit(rank=3).fit(X[~mine], Y[~mine])
    assert model.fold_in(X[mine], spoiled(Y[mine], 0), "user").score(X[mine], Y[mine]) > 0.9


@pytest.mark.parametrize("command", ["fit", "stream"])
def test_the_commands_count_and_name_it(command, cli, tmp_path):
    TABLE.assign(rating=pd.Series(Y).mask(X.index == 1, 8765)).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    outcome = cli(command, path, "--rank", 3, "--json", "--save", tmp_path / "m")
    facts = json.loads(outcome.out)
    assert facts["outliers"] == 1
    assert facts["running_rmse"] < 1 if command == "stream" else facts["variance_explained"] > 0.9
    for text in (outcome.err, cli("info", tmp_path / "m").out):
        assert f"8765 at user={X.user[1]}" in " ".join(text.split())
