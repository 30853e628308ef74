"""Files that earlier releases wrote must open and answer the same in every later one."""

import json
import shutil

import pandas as pd
import pytest

import cptool
from cptool.methods.registry import METHODS
from cptool.model.storage import FORMAT_VERSION
from tests.fixtures.make_files import (
    FOLDER,
    QUERIES,
    RATED,
    SEASONAL,
    answers,
    rated,
    rated_answers,
    seasonal_answers,
)
from tests.model.tables import sensors


def each_file(names):
    files = sorted(path for path in FOLDER.glob("format-*/*.model") if path.stem in names)
    return pytest.mark.parametrize("path", files, ids=lambda it: f"{it.parent.name}/{it.stem}")


def expected(path):
    return pytest.approx(json.loads(path.with_suffix(".json").read_text()), rel=1e-4)


def test_every_method_has_a_file_in_the_present_format():
    present = {path.stem for path in FOLDER.glob(f"format-{FORMAT_VERSION}/*.model")}
    assert present >= {*METHODS, *RATED, *SEASONAL}, "run python -m tests.fixtures.make_files"


@each_file(METHODS)
def test_it_predicts_what_it_did_and_learns_on(path):
    model = cptool.load(path)
    assert model.method == path.stem
    assert answers(model) == expected(path)
    if hasattr(model, "partial_fit"):
        model.partial_fit(QUERIES, [[5000, 0.05, 150]] * 3)
        assert model.ids("station")[-1] == "never seen"


@each_file(RATED)
def test_ratings_predict_and_learn_on_as_they_did(path, tmp_path):
    assert rated_answers(path) == expected(path)
    cptool.load(path).save(tmp_path / path.name)
    assert rated_answers(tmp_path / path.name) == expected(path)


@each_file(SEASONAL)
def test_long_series_forecast_and_learn_on_as_they_did(path):
    assert seasonal_answers(path) == expected(path)


@each_file(["ratings-stream"])
def test_it_still_knows_the_rows_that_it_has_read(path, tmp_path, cli):
    pd.concat([rated(), rated(seed=1)[:50]]).to_csv(tmp_path / "grown.csv", index=False)
    outcome = cli("stream", tmp_path / "grown.csv", "--resume", path, "--json")
    assert json.loads(outcome.out)["entries"] == 50


def test_a_prepared_file_needs_no_options_and_is_whole(tmp_path, cli):
    prepared = FOLDER / "format-1" / "prepared.parquet"
    asked = "--method", "bscp-fit", "--rank", 2
    assert cli("fit", prepared, *asked, "--save", tmp_path / "old.model").code == 0
    table = sensors(hours=8, stations=3)
    X, y = table.iloc[:, :2], table.iloc[:, 2:]
    fresh = cptool.BSCPFit(rank=2, time="time").fit(X, y)
    assert cptool.load(tmp_path / "old.model").predict(X) == pytest.approx(fresh.predict(X))


def test_a_results_folder_is_plotted_with_all_its_runs(tmp_path, cli):
    saved = FOLDER / "format-1" / "results"
    folder = shutil.copytree(saved, tmp_path / "results")
    assert cli("plot", folder).code == 0
    then, now = (pd.read_csv(place / "summary.csv") for place in (saved, folder))
    columns = ["dataset", "method", "rank", "repeats", "failed", "rmse_mean", "seconds_mean"]
    pd.testing.assert_frame_equal(now[columns], then[columns])
