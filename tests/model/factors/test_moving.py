"""What a model offers when its factors move in time."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.model.storage import load_model
from tests.model.tables import ratings, same_state, sensors

TABLE = sensors()
X, Y = TABLE.iloc[:, :2], TABLE.iloc[:, 2:]
WIDE = ["--index", "station", "--value", *Y, "--time", "time", "--rank", 3]
FILTER = [*WIDE, "--method", "bscp-time"]


@pytest.fixture(scope="module")
def smoothed():
    return cptool.BSCPTime(rank=3).fit(X, Y)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("all.csv", index=False)
    return tmp_path


def test_fit_smooths_and_partial_fit_filters(smoothed):
    assert smoothed.score(X, Y) > 0.95
    filtered = cptool.BSCPTime(rank=3).partial_fit(X, Y)
    assert filtered.predict(X[-5:]) == pytest.approx(Y[-5:].to_numpy(), rel=0.1)
    with pytest.raises(CptoolError, match="fit"):
        filtered.predict(X[:5])


def test_explain_adds_up_at_the_time_given(smoothed):
    explanation = smoothed.explain({"station": "s1", "variable": "dust", "time": X.time[26]})
    assert explanation.total == pytest.approx(smoothed.predict(X[26:27])[0, 0], rel=1e-4)
    assert "bias of clock" in explanation.parts


@pytest.mark.parametrize("row", [25, 595])
def test_recommend_ranks_at_the_time_given_or_the_last(smoothed, row):
    when = {"time": X.time[row]} if row < 595 else {}
    means = smoothed.predict(X[row : row + 5])
    for given, expected in (({"variable": "ozone"}, means[:, 1]), ({}, means.mean(axis=1))):
        listed = smoothed.recommend("station", given | when)
        np.testing.assert_allclose(listed["mean"], np.sort(expected)[::-1], rtol=1e-4)


def test_exported_trajectories_rebuild_the_predictions(smoothed, tmp_path):
    smoothed.export(tmp_path)
    centre, *weights = pd.read_csv(tmp_path / "components.csv").weight
    tables = [pd.read_csv(tmp_path / f"{mode}.csv") for mode in ("station", "variable", "clock")]
    rows = [table.iloc[123] for table in tables]
    factors = [row.filter(regex=r"component_\d+$").to_numpy(float) for row in rows]
    standard = (
        centre + sum(row.bias - row.overlap for row in rows) + np.prod(factors, axis=0) @ weights
    )
    expected = smoothed.predict(pd.DataFrame({"station": ["s0"], "time": rows[0].time}))[0, 0]
    assert rows[1].centre + rows[1].scale * standard == pytest.approx(expected, rel=1e-4)


def test_static_questions_are_refused(smoothed):
    for ask in (smoothed.to_tensorly, lambda: smoothed.fold_in(X, Y, "station")):
        with pytest.raises(CptoolError, match="bscp-fit"):
            ask()


def test_fit_moves_factors_only_where_nodes_are_seen_often(cli, folder):
    ratings(600, (200, 20, 4)).assign(day=range(600)).to_csv("rare.csv", index=False)
    rare = ["--index", "user", "item", "--value", "rating", "--time", "day"]
    assert json.loads(cli("fit", "all.csv", *WIDE, "--json").out)["method"] == "bscp-time-fit"
    assert json.loads(cli("fit", "all.csv", *FILTER, "--json").out)["method"] == "bscp-time-fit"
    assert json.loads(cli("fit", "rare.csv", *rare, "--json").out)["method"] == "bscp-fit"


def test_files_are_merged_by_time_and_tested_in_passing(cli, folder):
    for name, rows in TABLE.groupby("station"):
        rows.to_csv(f"{name}.csv", index=False)
    files = sorted(folder.glob("s?.csv"))
    report = json.loads(cli("stream", *files, *FILTER, "--holdout", 0.1, "--json").out)
    assert report["entries"] + report["test_entries"] == Y.size
    assert report["rmse"] < 0.2 * Y.dust.std()


@pytest.mark.parametrize("first", ["stream", "fit"])
def test_a_grown_file_is_carried_on(cli, folder, first):
    TABLE[:400].to_csv("start.csv", index=False)
    cli(first, "start.csv", *FILTER, "--batch-size", 300, "--save", "m")
    report = json.loads(cli("stream", "all.csv", "--resume", "m", "--save", "m", "--json").out)
    assert (report["entries"], report["total_entries"]) == (600, 1800)
    TABLE[-5:].to_csv("now.csv", index=False)
    answers = pd.read_csv(io.StringIO(cli("predict", "m", "now.csv").out))
    np.testing.assert_allclose(answers["mean"], Y[-5:].to_numpy().ravel(), rtol=0.1)
    assert cli("export", "m", "--out", "out").code == cli("info", "m").code == 0
    if first == "stream":
        cli("stream", "all.csv", *FILTER, "--batch-size", 300, "--save", "whole")
        assert same_state(load_model("m"), load_model("whole"))
