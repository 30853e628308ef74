"""A time that is far ahead by mistake."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cptool
from cptool.data.reading.merging import merged_by_time
from cptool.data.rows import Rows
from cptool.strays import STREAM_START, sift
from tests.model.tables import sensors

YEAR = pd.Timedelta(days=365)


def streamed(table, batch, path):
    """Saved and loaded on the way. Returns the filter and its error on the last hour."""
    X, y, model = table[["station", "time"]], table.dust, cptool.BSCPTime(rank=3, time="time")
    for start in range(0, len(table) - 5, batch):
        rows = slice(start, min(start + batch, len(table) - 5))
        model.partial_fit(X[rows], y[rows])
        if start == 300:
            model.save(path)
            model = cptool.load(path)
    return model.model_.method, np.sqrt(np.mean((model.predict(X[-5:]) - y[-5:]) ** 2))


@pytest.mark.parametrize("batch", [1, 150])
@pytest.mark.parametrize("rows", [[0], [22], [149], [300], range(200, 260), [100, 102, 400]])
def test_it_is_named_and_makes_no_row_late(rows, batch, tmp_path, caplog):
    table = sensors()
    clean, usual = streamed(table, 150, tmp_path / "clean")
    assert "far ahead" not in caplog.text
    table.loc[rows, "time"] += 70 * YEAR
    method, error = streamed(table, batch, tmp_path / "m")
    assert f"The time {table.time[rows[0]].date()}" in caplog.text
    assert method.now == clean.now
    assert method.late == 0
    assert error < 2 * usual


def test_held_out_rows_are_scored_as_without_it(cli, tmp_path):
    table, errors = sensors()[["station", "time", "dust"]], []
    for years in (0, 70):
        table.loc[222, "time"] += years * YEAR
        table.to_csv(path := tmp_path / "air.csv", index=False)
        options = ("--method", "bscp-time", "--rank", 3, "--time", "time", "--holdout", 0.2)
        outcome = cli("stream", path, *options, "--json")
        errors.append(json.loads(outcome.out)["running_rmse"])
        errors.append(json.loads(outcome.out)["rmse"])
    assert "The time 2094-" in outcome.err
    assert errors[2:] == pytest.approx(errors[:2], rel=0.05)


@pytest.mark.parametrize("block", [1, 7, 500])
def test_it_holds_back_no_file_in_a_merge(block):
    times = [np.arange(100.0), np.arange(100.0) + 0.5]
    times[0][27] = 1e9
    files = [Rows([pa.array(np.arange(100))], np.ones(100), time) for time in times]
    streams = [iter([rows[at : at + block] for at in range(0, 100, block)]) for rows in files]
    merged = Rows.join(list(merged_by_time(streams))).time
    assert len(merged) == 200
    assert (np.diff(merged[merged < 1e9]) > 0).all()


def test_one_at_the_very_end_is_named(cli, tmp_path):
    table = sensors()[["station", "time", "dust"]]
    table.loc[599, "time"] += 70 * YEAR
    table.to_csv(path := tmp_path / "air.csv", index=False)
    outcome = cli("stream", path, "--method", "bscp-time", "--rank", 3, "--time", "time")
    assert "The last time, 2094-" in outcome.err


@pytest.mark.parametrize(
    "time",
    [
        np.r_[:50, 9000:9050],  # an outage
        np.r_[:50, 9000, 49, 9001:9050],  # and a late row from just before it
        np.r_[:10, -9000, 10:20, -9000],  # far in the past
        np.r_[:25, :25, :25],  # by site
        np.r_[:500, :500],
        np.r_[100:200, :40, 200:300],  # a delayed upload
        np.random.default_rng(0).permutation(500),
    ],
)
def test_other_disorder_is_not_taken_for_it(time):
    assert not sift(STREAM_START, time.astype(float)).strays
