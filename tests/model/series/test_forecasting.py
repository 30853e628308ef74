from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cptool import BSCPFit, BSCPTime, CptoolError, load
from cptool.data.calendar.durations import read_duration
from cptool.data.calendar.future import Past, times_ahead
from tests.model.tables import sensors


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seconds(times):
    return ((pd.DatetimeIndex(times) - pd.Timestamp(0)) / pd.Timedelta("1s")).to_numpy()


def after(times, ahead, step=None):
    past = Past(seconds(times), seconds(times), dates=True)
    found = times_ahead(past, read_duration(ahead, ""), step and read_duration(step, ""))
    return [
        str(it).removesuffix(":00").removesuffix(" 00:00") for it in pd.to_datetime(found, unit="s")
    ]


HOURS = pd.date_range("2024-01-01", "2024-01-26 23:00", freq="h")  # Monday to Friday
OFFICE = HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17) & (HOURS.day_of_week < 5)]


@pytest.mark.parametrize(
    ("times", "ahead", "expected"),
    [
        (HOURS, 2, ["2024-01-27", "2024-01-27 01:00"]),
        (HOURS, "90min", ["2024-01-27"]),
        (HOURS[HOURS.hour > 5], 2, ["2024-01-27 06:00", "2024-01-27 07:00"]),
        (OFFICE[:-1], 2, ["2024-01-26 16:00", "2024-01-29 09:00"]),
        (pd.bdate_range("2024-01-01", "2024-01-25"), "4d", ["2024-01-26", "2024-01-29"]),
        (pd.date_range("2023-01-01", periods=13, freq="MS"), 2, ["2024-02-01", "2024-03-01"]),
        (pd.date_range("2023-01-01", periods=14, freq="ME"), "2mo", ["2024-03-31", "2024-04-30"]),
        (pd.date_range("2020-01-01", periods=16, freq="QS"), "2q", ["2024-01-01", "2024-04-01"]),
        (pd.date_range("2010-01-01", periods=14, freq="YS"), "2y", ["2024-01-01", "2025-01-01"]),
        (pd.date_range("2024-01-01", periods=9, freq="W"), 1, ["2024-03-10"]),
    ],
)
def test_steps_follow_the_calendar(times, ahead, expected):
    assert after(times, ahead) == expected


def test_scattered_gaps_close_nothing():
    kept = np.random.default_rng(0).random(len(HOURS)) < 0.6
    assert len(after(HOURS[kept], "7d")) == 168


def test_a_duration_counts_closed_hours_and_a_number_does_not():
    assert len(after(OFFICE, "1w")) == 40
    assert after(OFFICE, 80)[-1] == "2024-02-09 16:00"


def test_a_step_can_be_given():
    assert after(OFFICE, "1d", "12h") == ["2024-01-27 04:00", "2024-01-27 16:00"]


def test_series_that_are_each_a_little_off_get_round_times():
    rng = np.random.default_rng(0)
    times = seconds(HOURS) + rng.integers(-20, 21, (5, len(HOURS)))
    found = times_ahead(Past(np.unique(times), times[0], True), read_duration("3h", ""))
    assert found.tolist() == (seconds(HOURS)[-1] + [3600, 7200, 10800]).tolist()


@pytest.mark.parametrize(
    ("times", "expected"), [(range(9), [9, 10]), (np.arange(9) / 10, [0.9, 1])]
)
def test_plain_numbers_go_on_as_they_were(times, expected):
    past = Past(np.array(times, float), np.array(times, float), dates=False)
    assert times_ahead(past, read_duration(2, "")).tolist() == expected
    with pytest.raises(CptoolError, match="plain numbers"):
        times_ahead(past, read_duration("2h", ""))


@pytest.mark.parametrize("ahead", [0, -1, "3m", "soon", 1.5, "1min", "900y", 10**12, "nan"])
def test_a_bad_horizon_is_refused(ahead):
    with pytest.raises(CptoolError):
        after(HOURS, ahead)


def test_the_command_answers_as_predict_does_for_the_series_that_exist(cli):
    table = sensors()
    table.loc[table.station == "s1", "ozone"] = np.nan
    table[table.time.dt.hour > 5].to_csv("air.csv", index=False)
    columns = "--index", "station", "--value", "dust", "ozone", "--time", "time"
    cli("fit", "air.csv", *columns, "--rank", 2, "--save", "m")
    figure = "--figure", "f.svg", "--show", "station=s2"
    assert cli("forecast", "m", "--ahead", "1d", "--out", "next.csv", *figure).code == 0
    found = pd.read_csv("next.csv", parse_dates=["time"])
    assert len(found) == 9 * 18 and found.time.dt.hour.min() == 6
    assert cli("predict", "m", "next.csv").out == Path("next.csv").read_text()
    assert "2 of 9 series" in Path("f.svg").read_text()
    pd.testing.assert_frame_equal(
        load("m").forecast(pd.Timedelta(days=1)), found, check_dtype=False
    )


def test_a_resumed_stream_forecasts_from_its_new_end_and_not_from_a_stray(cli):
    table = sensors()
    table.loc[400, "time"] += pd.Timedelta(days=3650)
    table[:300].to_csv("a.csv", index=False)
    table[300:].to_csv("b.csv", index=False)
    columns = "--index", "station", "--value", "dust", "--time", "time"
    cli("stream", "a.csv", *columns, "--method", "bscp-time", "--rank", 2, "--save", "m")
    cli("stream", "b.csv", "--resume", "m", "--save", "m")
    assert cli("forecast", "m", "--ahead", 3, "--figure", "f.png").code == 0
    assert load("m").forecast(1).time.tolist() == [pd.Timestamp("2024-02-04")] * 5


@pytest.mark.parametrize("command", [("fit",), ("stream", "--method", "bscp-time")])
@pytest.mark.parametrize("apart", [1, 30])
def test_forecasts_never_run_away(cli, command, apart):
    """With the slot as an id, each series has few readings, and a logarithm magnifies any drift."""
    rng = np.random.default_rng(0)
    day, station, slot = np.indices((25, 4, 30)).reshape(3, -1)
    usual = (5 + 100 * (1 + station) * np.sin(slot / 10) ** 2) * apart**station
    busy = np.where(day % 7 < 5, 1, 0.5) * np.where(day == 0, 0.3, 1)
    table = pd.DataFrame({"station": station, "slot": slot, "day": day})
    table.assign(value=1 + rng.poisson(usual * busy)).to_csv("metro.csv", index=False)
    cli(*command, "metro.csv", "--time", "day", "--log", "--rank", 3, "--save", "m")
    ahead = load("m").forecast(1000)
    assert ahead["mean"].between(0.1, 3 * usual.max()).all()
    assert ahead[["std", "upper"]].max(axis=None) < 10 * usual.max()


def test_a_model_of_the_first_format_needs_only_its_step():
    model = load(Path(__file__).parents[2] / "fixtures/format-1/bscp-time.model")
    with pytest.raises(CptoolError, match="step"):
        model.forecast(2)
    assert model.forecast(2, step="1h")["mean"].notna().sum() == 2 * np.prod(
        model.model_.encoder.shape
    )


def test_uneven_times_get_their_usual_gap():
    time = np.random.default_rng(0).exponential(10, 300).cumsum()
    model = BSCPTime(rank=2).partial_fit(pd.Series(time, name="t"), np.sin(time / 90))
    assert np.diff([time[-1], *model.forecast(3).t]) == pytest.approx(7, abs=1.5)


def test_a_model_that_does_not_move_says_what_to_do():
    table = sensors()
    with pytest.raises(CptoolError, match="bscp-time"):
        BSCPFit(rank=2, time="time", refits=0).fit(table[["station", "time"]], table.dust).forecast(
            3
        )
