import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.model.tables import ratings, sensors

VARIABLES = ["dust", "ozone", "damp"]
BOUNDS = [f"{name}_{end}" for name in VARIABLES for end in ("lower", "upper")]
WIDE = ["--index", "station", "--value", *VARIABLES, "--rank", 3]
TRUTH = sensors().assign(note="007")
HIDDEN = np.random.default_rng(0).random((len(TRUTH), 3)) < 0.1
GAPPY = TRUTH.assign(**TRUTH[VARIABLES].mask(HIDDEN))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def as_text(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def test_gaps_are_filled_with_bounds_and_all_else_is_untouched(cli, folder):
    GAPPY.to_csv("in.csv", index=False, float_format="%.5f", na_rep="NA")
    line = ["in.csv", *WIDE, "--time", "time", "--out", "out.csv", "--figure", "s.png"]
    code, _, err = cli("impute", *line, "--show", "station=s2")
    before, after, filled = as_text("in.csv"), as_text("out.csv"), pd.read_csv("out.csv")
    assert code == 0
    assert f"Filled {HIDDEN.sum()} gaps" in err
    assert list(after) == [*before, *BOUNDS]
    assert ((before == after[before.columns]) | (before == "NA")).all(axis=None)
    lower, upper = filled[BOUNDS[::2]].to_numpy(), filled[BOUNDS[1::2]].to_numpy()
    truth = TRUTH[VARIABLES].to_numpy()
    np.testing.assert_array_equal(np.isnan(lower), ~HIDDEN)
    assert np.abs(filled[VARIABLES].to_numpy() / truth - 1)[HIDDEN].mean() < 0.025
    assert ((lower < truth) & (truth < upper))[HIDDEN].mean() > 0.8
    assert (folder / "s.png").stat().st_size > 10_000


def test_readings_keep_their_spelling_among_quoted_text(cli):
    GAPPY.assign(note='a, "b"').to_csv("in.csv", index=False, float_format="%.5f")
    cli("impute", "in.csv", *WIDE, "--time", "time", "--out", "out.csv")
    before, after = as_text("in.csv"), as_text("out.csv")
    assert ((before == after[before.columns]) | (before == "")).all(axis=None)
    assert pd.read_csv("out.csv")[VARIABLES].dtypes.eq(float).all()


def test_decimal_commas_are_not_mixed_with_points(cli):
    GAPPY.to_csv("in.csv", index=False, sep=";", decimal=",")
    filled = pd.read_csv(io.StringIO(cli("impute", "in.csv", *WIDE, "--time", "time").out))
    np.testing.assert_allclose(filled[VARIABLES].mask(HIDDEN), GAPPY[VARIABLES], rtol=1e-12)


def test_files_with_columns_in_another_order_are_lined_up(cli):
    GAPPY[:300].to_csv("a.csv", index=False)
    GAPPY[300:].iloc[:, ::-1].to_csv("b.csv", index=False)
    cli("impute", "a.csv", "b.csv", *WIDE, "--time", "time", "--out", "out.parquet")
    filled = pd.read_parquet("out.parquet")
    np.testing.assert_allclose(filled[VARIABLES].mask(HIDDEN), GAPPY[VARIABLES], rtol=1e-12)
    assert list(filled.station) == list(GAPPY.station)


def test_a_long_table_on_standard_input():
    table = ratings()
    text = table.assign(rating=table.rating.mask(table.index % 10 == 0)).to_csv(index=False)
    out = subprocess.check_output(
        [sys.executable, "-m", "cptool", "impute", "-"], input=text, text=True
    )
    assert np.abs(pd.read_csv(io.StringIO(out)).rating - table.rating)[::10].mean() < 0.15


TIME = TRUTH.time.dt
STEP = TRUTH.index // 5
LAYOUTS = {
    "dates": {"time": TRUTH.time},
    "parts": {"year": TIME.year, "month": TIME.month, "day": TIME.day, "hour": TIME.hour},
    "date and clock": {"date": TIME.strftime("%Y-%m-%d"), "clock": TIME.strftime("%H:%M:%S")},
    "numbers": {"time": STEP * 0.25},
    "months": {"time": pd.date_range("2001-01-01", periods=120, freq="MS")[STEP]},
    "ends of months": {"time": pd.date_range("2001-01-01", periods=120, freq="ME")[STEP]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("suffix", "by_station"), [("csv", False), ("csv", True), ("parquet", True)]
)
def test_absent_rows_are_added_where_they_belong(cli, layout, suffix, by_station):
    keys = ["station", *LAYOUTS[layout]]
    whole = TRUTH.drop(columns="time").assign(**LAYOUTS[layout])
    whole = whole.sort_values("station", kind="stable") if by_station else whole
    absent = [4, 104, 109, 599, *range(200, 210)]  # the last ten are two whole steps
    write, read = f"to_{suffix}", getattr(pd, f"read_{suffix}")
    getattr(whole.drop(absent), write)(f"in.{suffix}", index=False)
    getattr(whole, write)(f"whole.{suffix}", index=False)
    line = [f"in.{suffix}", *WIDE, "--time", *keys[1:], "--add-rows", "--out", f"out.{suffix}"]
    code, _, err = cli("impute", *line)
    assert code == 0, err
    filled = read(f"out.{suffix}")
    pd.testing.assert_frame_equal(filled[keys], read(f"whole.{suffix}")[keys])
    np.testing.assert_array_equal(filled.dust_lower.notna(), whole.index.isin(absent))


def test_irregular_times_cannot_be_completed(cli):
    TRUTH.assign(time=np.sqrt(STEP)).to_csv("in.csv", index=False)
    assert "not regular" in cli("impute", "in.csv", *WIDE, "--time", "time", "--add-rows").err


def test_a_code_for_missing_values_is_named_and_filled_as_a_blank_is(cli):
    GAPPY.to_csv("blank.csv", index=False)
    GAPPY.fillna({"dust": -999, "ozone": 9999, "damp": -999}).to_csv("coded.csv", index=False)
    blank, coded = (
        cli("impute", name, *WIDE, "--time", "time") for name in ("blank.csv", "coded.csv")
    )
    assert coded.out == blank.out
    assert coded.err.count("-999 lies far outside the readings of dust, damp") == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_column_with_no_readings_is_named_and_left_blank(cli, suffix):
    GAPPY.assign(ozone=None).to_csv("in.csv", index=False)
    line = ["in.csv", *WIDE, "--time", "time", "--out", f"out.{suffix}", "--save", "m.model"]
    err = cli("impute", *line).err
    assert f"Filled {HIDDEN[:, [0, 2]].sum()} gaps" in err
    assert "600 cells are left blank, since ozone had no readings" in err
    filled = getattr(pd, f"read_{suffix}")(f"out.{suffix}")
    assert filled.filter(like="ozone").isna().all(axis=None)
    assert filled[["dust", "damp"]].notna().all(axis=None)
    answers = pd.read_csv(io.StringIO(cli("predict", "m.model", "in.csv").out))
    assert (answers["mean"].isna() == (answers.variable == "ozone")).all()


def test_a_key_that_comes_late_in_json_is_not_lost_in_silence(cli, folder, monkeypatch):
    monkeypatch.setattr("cptool.data.formats.text.input.PIECE_BYTES", 1000)
    lines = ratings(100).to_json(orient="records", lines=True)
    (folder / "in.jsonl").write_text(lines + '{"user": "u1", "note": "late"}')
    assert "note would be lost" in cli("impute", "in.jsonl", "--rank", 3).err


def test_a_variable_whose_name_has_a_loose_accent_survives_preparing(cli):
    name = "humidite\u0301"
    GAPPY.rename(columns={"damp": name}).to_csv("in.csv", index=False)
    cli(
        "prepare",
        "in.csv",
        "--index",
        "station",
        "time",
        "--value",
        "dust",
        name,
        "--out",
        "e.parquet",
    )
    assert cli("impute", "e.parquet", "--rank", 3).code == 0
