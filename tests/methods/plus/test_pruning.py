"""Fits without biases."""

import numpy as np
import pytest

import cptool
from benchmarks.factors import recovery
from tests.model.tables import MODES, ratings, sensors


@pytest.mark.parametrize("rank", [4, 10])
@pytest.mark.parametrize("loadings", ["normal", "uniform"])
def test_planted_factors_and_their_number_are_found(loadings, rank):
    for missing, least in ((0.5, 0.98), (0.9, 0.93)):
        match, live = recovery(loadings, missing, rank, seed=0)
        assert match >= least
        assert live == 4


def test_a_stream_carries_on_without_biases():
    table = ratings(6000)
    X, y = table[MODES], table.rating
    model = cptool.BSCPFit(rank=10, biases=False).fit(X[:1000], y[:1000])
    model.partial_fit(X[1000:5000], y[1000:5000])
    assert model.score(X[5000:], y[5000:]) > 0.98
    assert abs(model.model_.method.posterior.nodes(0, np.arange(30)).mean[:, -1]).max() < 1e-6
    assert model.to_tensorly().rank == 10


def test_an_unseen_id_is_like_the_average_one():
    table = ratings()
    model = cptool.BSCPFit(biases=False).fit(table[MODES], table.rating)
    *known, unseen = model.predict([("u1", 7, place) for place in ("p0", "p1", "p2", "p3", "new")])
    assert unseen == pytest.approx(np.mean(known), rel=0.05)


def test_a_wide_table_in_time_gets_neither_centres_nor_moving_factors(cli, tmp_path):
    (table := sensors()).to_csv(tmp_path / "s.csv", index=False)
    columns = ["--index", "station", "--value", *table.columns[2:], "--time", "time", "--rank", 10]
    cli("fit", tmp_path / "s.csv", *columns, "--no-biases", "--refits", 0, "--save", tmp_path / "m")
    model = cptool.load(tmp_path / "m")
    assert model.to_tensorly().rank == 10
    assert model.score(table.iloc[:, :2], table.iloc[:, 2:]) > 0.97


@pytest.mark.parametrize("values", [[0.0] * 4, [3.0] * 4, [1.0, -1e9, 0, 5]])
def test_the_smallest_tables_can_be_fitted_and_read(values, tmp_path):
    X = [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")]
    model = cptool.BSCPFit(biases=False, refits=1).fit(X, values)
    model.export(tmp_path)
    assert model.explain({0: "a", 1: "y"}).total == pytest.approx(model.predict(X)[1], 1e-3, 1e-4)
