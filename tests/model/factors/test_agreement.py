"""What a fit says of its own factors: their error bars, their number, and what they explain."""

import json

import numpy as np
import pandas as pd
import pytest

import cptool
from benchmarks.factors import intervals, planted
from cptool.data.reading.source import open_source
from cptool.model.factors import figure
from cptool.model.factors.tables import FactorTables
from tests.model.tables import MODES, fitted, ratings, sensors


def test_other_seeds_fall_inside_the_bars_where_factors_are_ambiguous(tmp_path):
    rows = open_source("il2", data_dir=tmp_path).all_rows()
    X = np.column_stack([ids.to_pylist() for ids in rows.ids])
    assert intervals(X, rows.value, 4, 1, sweeps=30)["inside"] > 0.8
    assert intervals(X, rows.value, 2, 1, sweeps=30, refits=0)["inside"] < 0.5


def test_bars_stay_narrow_where_factors_are_well_determined():
    found = intervals(*planted("normal", 0.9, 0)[:2], 2, 1, biases=False)
    assert found["inside"] > 0.8
    assert found["width"] < 0.06


def test_refits_wait_until_they_are_needed_and_are_saved(tmp_path):
    model, X, y = fitted("bscp-fit")
    model.predict(X)
    assert "refits" not in vars(model.model_.record)
    model.save(tmp_path / "m")
    loaded = cptool.load(tmp_path / "m")
    assert loaded.model_.record.refits
    pd.testing.assert_frame_equal(loaded.factors("user"), model.factors("user"))
    assert loaded.partial_fit(X[:1], y[:1]).model_.record is None


@pytest.mark.parametrize("method", ["bscp-fit", "nncp", "tucker-als"])
def test_the_variance_explained_is_that_of_the_training_entries(method):
    model, X, y = fitted(method)
    assert model.model_.record.explained == pytest.approx(model.score(X, y))


def test_each_variable_counts_alike_in_the_variance_explained():
    X, Y = (table := sensors(30)).iloc[:, :2], table.iloc[:, 2:]
    model = cptool.BSCPFit(rank=3, time="time").fit(X, Y)
    assert model.model_.record.explained == pytest.approx(model.score(X, Y))


def test_fit_info_and_export_report_the_same(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings().to_csv("r.csv", index=False)
    columns = ["--index", *MODES, "--value", "rating"]
    report = json.loads(cli("fit", "r.csv", *columns, "--no-biases", "--save", "m", "--json").out)
    assert report["live_components"] == 2
    assert report["variance_explained"] == pytest.approx(0.99, abs=0.002)
    lines = [" ".join(line.split()) for line in cli("info", "m").out.splitlines()]
    assert {"biases no", "live components 2"} <= set(lines)
    assert f"variance explained {report['variance_explained']:.4g}" in lines
    cli("export", "m", "--out", "out")
    terms = pd.read_csv("out/variance.csv", index_col="term")
    assert terms.live.tolist() == [1, 1, *[0] * (report["rank"] - 2), 2]
    assert terms.explained[:-1].sum() == pytest.approx(report["variance_explained"])
    assert terms.match[:2].min() > 0.99
    assert "bias" not in pd.read_csv("out/user.csv")


def test_only_ordered_modes_are_drawn_as_curves():
    rng = np.random.default_rng(0)
    index = np.indices((20, 15, 4, 3)).reshape(4, -1)
    shapes = rng.normal(size=20), np.sin(np.arange(15) / 3), rng.random(4), rng.random(3)
    y = np.prod([shape[at] for shape, at in zip(shapes, index, strict=True)], axis=0)
    X = pd.DataFrame(index.T, columns=["code", "wavelength", "dose", "name"])
    X = X.assign(dose=0.1**X.dose, name=X.name.map("abc".__getitem__))
    factors = FactorTables(cptool.BSCPFit(biases=False, refits=0).fit(X, y).model_)
    ordered = [figure._places(factors, mode, ["component_1"]) is not None for mode in range(4)]
    assert ordered == [False, True, True, False]
