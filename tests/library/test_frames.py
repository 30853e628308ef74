"""Frames and arrays of every kind give what plain pandas gives."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import cptool
from cptool import BSCPPlus, CptoolError
from cptool.data.reading.source import open_source
from cptool.model.queries.predicting import predict_table
from tests.model.tables import MODES, ratings, same_state, sensors

TABLE = ratings(600)
X, Y = TABLE[MODES], TABLE.rating
WIDE = sensors(40)
WHERE, READINGS = WIDE.iloc[:, :2], WIDE.iloc[:, 2:]
GAPS = np.arange(len(TABLE)) % 9 == 4


def learned(X, y, **more):
    return BSCPPlus(rank=3, **more).fit(X, y)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_polars_frames_keep_their_names_and_types(kind):
    frame = pl.from_pandas(TABLE).with_columns(pl.col("user").cast(kind))
    model = learned(frame[MODES], frame["rating"])
    assert same_state(model.model_, learned(X, Y).model_)
    assert model.model_.schema == learned(X, Y).model_.schema
    np.testing.assert_array_equal(model.predict(frame[MODES[::-1]]), model.predict(X))
    assert model.score(frame[MODES], frame["rating"]) == model.score(X, Y)
    assert len(model.recommend("item", exclude=frame[MODES][:1], top=99)) == 19


def test_a_wide_polars_frame_with_times_and_nulls():
    gappy = READINGS.mask(READINGS.quantile(0.9) < READINGS)
    model = learned(pl.from_pandas(WHERE), pl.from_pandas(gappy), time="time")
    assert same_state(model.model_, learned(WHERE, gappy, time="time").model_)


@pytest.mark.parametrize(
    "y",
    [
        np.ma.array(np.where(GAPS, 77, Y), mask=GAPS),
        np.ma.array(np.where(GAPS, 77, Y), mask=GAPS)[:, None],
        Y.mask(GAPS).astype(pd.SparseDtype(float)),
        Y.mask(GAPS).astype("Float64"),
        Y.mask(GAPS).astype("Float64").array,
        [None if gap else value for gap, value in zip(GAPS, Y, strict=True)],
        Y.mask(GAPS, -999),
    ],
    ids=["masked", "masked column", "sparse", "nullable", "pandas array", "list", "code"],
)
def test_missing_values_of_every_kind(y):
    model = learned(X, y)
    assert same_state(model.model_, learned(X, Y.mask(GAPS)).model_)
    assert model.score(X, y) == pytest.approx(model.score(X[~GAPS], Y[~GAPS]))


def test_codes_can_be_named_or_kept(tmp_path):
    learned(X, Y.mask(GAPS, 0), missing=[0, 7]).save(tmp_path / "m.model")
    model = cptool.load(tmp_path / "m.model")
    for value in (0, 7.0, -999, None, np.nan, pd.NA, np.ma.masked):
        model.learn_one(("u1", 7, "p1"), value)
    assert model.model_.entries == (~GAPS).sum()
    assert learned(X, Y.mask(GAPS, -999), missing="none").model_.entries == len(X)


@pytest.mark.parametrize("names", [list(READINGS), [500, 503, 506], [0, 1, 2]])
def test_score_finds_the_columns_of_y_by_name(names):
    y = READINGS.set_axis(names, axis=1)
    model = learned(WHERE, y)
    assert model.score(WHERE.iloc[:, ::-1], y.iloc[:, ::-1]) == model.score(WHERE, y) > 0.5


def test_a_dead_column_is_not_predicted_or_scored(caplog):
    model = learned(WHERE, READINGS.assign(ozone=np.nan))
    assert np.isnan(model.predict(WHERE)).all(axis=0).tolist() == [False, True, False]
    assert "ozone had no readings" in caplog.text
    assert model.score(WHERE, READINGS) > 0.5


HOURS = pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(X.item, "h")


@pytest.mark.parametrize(
    ("ids", "asked"),
    [
        (HOURS, HOURS.dt.tz_convert("Asia/Tokyo")),
        (X.item / 10, (X.item / 10).astype("float32")),
        ((X.item / 10).astype("float32"), (X.item / 10).astype("float32").astype(float)),
        (pd.cut(X.item, 20), pd.cut(X.item, 20).astype(str)),
        (HOURS.dt.tz_localize(None).dt.to_period("h").astype("category"),) * 2,
        (HOURS.dt.tz_localize(None).dt.to_period("h"),) * 2,
        (X.item.astype(pd.SparseDtype(int)), X.item),
        (X.item.replace(0, "x").astype("category"), X.item.replace(0, "x")),
        (X.item * 1j, X.item * 1j),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_ids_of_every_type_are_found_again(ids, asked):
    model, expected = learned(X.assign(item=ids), Y), learned(X, Y).predict(X)
    np.testing.assert_array_equal(model.predict(X.assign(item=asked)), expected)
    row = X.assign(item=asked).iloc[5].to_dict()
    assert model.predict_one(row) == pytest.approx(expected[5], rel=1e-5)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (pl.from_pandas(X).lazy(), Y),
        (scipy.sparse.eye_array(600).tocsr(), Y),
        (X.to_dict("list"), Y),
        (X, scipy.sparse.eye_array(600).tocsr()),
        (X, Y * 1j),
        (X, HOURS),
        (X[:2], [[1, 2], [3]]),
        (X, iter(Y)),
        (X.assign(item=(X.item + 2**24).astype("float32")), Y),
    ],
)
def test_what_cannot_be_read_is_refused_in_words(X, y):
    with pytest.raises(CptoolError):
        learned(X, y)


def test_the_number_of_columns_is_known_once_fitted():
    assert not hasattr(BSCPPlus(), "n_features_in_")
    assert learned(X, Y).n_features_in_ == 3
    assert learned(WHERE, READINGS, time="time").n_features_in_ == 2


def test_many_variables_are_predicted_in_flat_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("cptool.model.queries.predicting._CELLS_AT_ONCE", 5000)
    values = np.random.default_rng(0).normal(size=(20, 1000))
    model, peaks = learned(X[:20][["user"]], values), []
    for count in (50, 50, 500):
        X[:count].to_csv(path := tmp_path / "queries.csv")
        tracemalloc.start()
        queries = open_source(path, model.model_.schema.columns()).tables()
        assert sum(map(len, predict_table(model.model_, queries, 0.9))) == 1000 * count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
    np.testing.assert_array_equal(model.predict(X[:12])[7:], model.predict(X[7:12]))


def test_one_list_has_the_types_of_many():
    model = cptool.BSCPPlus(rank=3).fit(
        [(n % 1100, n % 7) for n in range(3000)], np.arange(3000) % 5
    )
    one, many = model.recommend(1, {0: 0}, top=3), model.recommend(1, each=0, top=3)
    pd.testing.assert_frame_equal(one, many[:3])
    one.loc[0, "mean"], one.columns.name = 0, "changed"
    pd.testing.assert_frame_equal(model.recommend(1, {0: 0}, top=3), many[:3])
