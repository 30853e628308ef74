"""Rows taken out of a whole table must come back as they were written, and no others."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.errors import CptoolError
from cptool.model.series.absent_rows import with_absent_rows

HOURS = pd.date_range("2023-12-30 09:00", periods=80, freq="h")
DAYS = pd.date_range("2023-12-05", periods=80)
WEEKS = pd.date_range("2020-09-07", periods=80, freq="7D")
MONTHS = pd.date_range("2019-06", periods=80, freq="MS")
QUARTERS = pd.period_range("2001Q2", periods=80, freq="Q")
ISO = WEEKS.isocalendar().reset_index(drop=True)
ABSENT = [0, 3, 14, 15, 16, 17, 27, 33, 34, 62]


def zoned(start, freq, zone="Europe/Berlin"):
    return pd.date_range(start, periods=80, freq=freq, tz=zone)


def text(times, form):
    return [form(time) if callable(form) else time.strftime(form) for time in times]


SPELLINGS = {
    "ISO with Z": text(HOURS, "%Y-%m-%dT%H:%M:%S.000Z"),
    "American": text(HOURS, lambda t: f"{t.month}/{t.day}/{t:%y} {t.hour % 12 or 12}:00 {t:%p}"),
    "British": text(DAYS, "%d/%m/%Y"),
    "German": text(HOURS, "%d.%m.%Y %H:%M"),
    "words": text(DAYS, "%A, %B %d, %Y"),
    "SAS": text(DAYS, lambda t: f"{t:%d%b%Y}".upper()),
    "yyyymmddhh": text(HOURS, "%Y%m%d%H"),
    "yyyymm": text(MONTHS, "%Y%m"),
    "yyyy-mm": text(MONTHS, "%Y-%m"),
    "Eurostat": text(MONTHS, "%YM%m"),
    "spreadsheet months": text(MONTHS, "%b-%y"),
    "mm.yyyy": text(MONTHS, "%m.%Y"),
    "the 30th": text(MONTHS, lambda t: f"{t:%Y-%m}-{min(30, t.days_in_month)}"),
    "quarters": text(QUARTERS, str),
    "quarter first": text(QUARTERS, "Q%q %Y"),
    "ends of quarters": text(QUARTERS.end_time, "%Y-%m-%d"),
    "years": text(range(1940, 2020), str),
    "ISO weeks": text(WEEKS, "%G-W%V"),
    "yyyyww": text(WEEKS, "%G%V"),
    "pandas' weeks": text(WEEKS.to_period("W"), str),
    "every four weeks": text(pd.date_range("2015-01-05", periods=80, freq="28D"), "%Y-%m-%d"),
    "tenths": text(np.arange(80) / 10, "{:.2f}".format),
    "decimal commas": text(np.arange(80) / 4, lambda t: f"{t:g}".replace(".", ",")),
    "clock": text(pd.date_range("2024", periods=80, freq="15min"), "%H:%M"),
    "autumn": text(zoned("2024-10-26 11:00", "h"), str),
    "spring": text(zoned("2024-03-09 11:00", "h", "America/New_York"), "%Y-%m-%dT%H:%M%z"),
    "local midnights": text(zoned("2024-03-16", "D"), str),
    "local months": text(zoned("2015-01", "MS"), str),
    "year and week": {"year": ISO.year, "week": ISO.week},
    "year and quarter": {"year": QUARTERS.year, "quarter": text(QUARTERS, "Q%q")},
    "named months": {"year": MONTHS.year, "month": text(MONTHS, "%b")},
    "day of the year": {"year": DAYS.year, "doy": text(DAYS, "%j")},
    "hours 1 to 24": {"date": text(HOURS, "%d.%m.%Y"), "hour": HOURS.hour + 1},
    "date and clock": {"date": text(HOURS, "%m/%d/%Y"), "clock": text(HOURS, "%H:%M")},
}
TYPES = {
    "months": MONTHS.to_period("M"),
    "weeks": WEEKS.to_period("W"),
    "years": pd.period_range("1940", periods=80, freq="Y"),
    "fiscal quarters": pd.period_range("2001Q1", periods=80, freq="Q-MAR"),
    "zone": zoned("2024-10-26 11:00", "h"),
    "local midnights": zoned("2024-03-16", "D"),
    "dates": DAYS.date,
    "durations": HOURS - HOURS[0],
    "yyyymm": MONTHS.year * 100 + MONTHS.month,
}


def table(times, sites="ab"):
    times = pd.DataFrame(times if isinstance(times, dict) else {"time": times})
    return times.merge(pd.DataFrame({"site": list(sites)}), how="cross").assign(value=1.5)


@pytest.fixture
def completed(tmp_path):
    def complete(rows, suffix="csv"):
        getattr(rows, f"to_{suffix}")(path := tmp_path / f"in.{suffix}", index=False)
        source = open_source(path, Columns(("site",), ("value",), tuple(rows.columns[:-2])))
        block = with_absent_rows(source.tables(), source.schema)
        return pa.table(block.table).to_pandas().drop(columns="value"), block.time

    return complete


def with_gaps(whole):
    """Some steps lack both sites, and some one."""
    return whole[~(whole.index // 2).isin(ABSENT[2:]) & ~whole.index.isin([1, 6, 159])]


@pytest.mark.parametrize("name", SPELLINGS)
def test_added_times_are_spelled_as_the_others(completed, name):
    whole = table(SPELLINGS[name])
    rows, time = completed(with_gaps(whole))
    assert rows.values.tolist() == whole.iloc[:, :-1].astype(str).values.tolist()
    assert time.tolist() == completed(whole)[1].tolist()
    assert np.ptp(gaps := np.diff(time[::2])) < 0.11 * gaps.min()


@pytest.mark.parametrize("name", TYPES)
def test_added_times_keep_their_type(completed, name):
    whole = table(TYPES[name])
    rows, _ = completed(with_gaps(whole), "parquet")
    pd.testing.assert_series_equal(rows.time, whole.time)


@pytest.mark.parametrize("by", [["time", "site"], ["site", "time"]])
@pytest.mark.parametrize("forwards", [True, False])
def test_the_order_of_the_table_is_kept(completed, by, forwards):
    whole = table(text(DAYS, "%Y-%m-%d"), "abc").sort_values(by, ascending=forwards)
    rows, _ = completed(whole.drop([0, 4, 30, 31, 32, 33, 100, 239]))
    assert rows.values.tolist() == whole.iloc[:, :-1].values.tolist()


@pytest.mark.parametrize("jitter", [(0, 3), (-40, 40), (-400, 400)])
def test_jittered_series_gain_only_the_rows_they_lack(completed, jitter):
    whole = table(HOURS)
    seconds = np.random.default_rng(0).integers(*jitter, len(whole))
    gappy = with_gaps(whole.assign(time=whole.time + pd.to_timedelta(seconds, "s")))
    rows, _ = completed(gappy)
    added = whole.index.difference(gappy.index)
    assert list(rows.site) == list(whole.site)
    assert list(rows.time[added]) == text(whole.time[added], str)


def test_each_series_keeps_its_own_minute(completed):
    whole = table(HOURS)
    whole.loc[whole.site == "b", "time"] += pd.Timedelta("30min")
    assert list(completed(whole.drop([6, 9, 20, 21]))[0].time) == text(whole.time, str)


def test_a_reading_between_steps_adds_no_steps(completed):
    whole = table(HOURS, "a")
    whole.loc[20, "time"] += pd.Timedelta("17min")
    assert list(completed(whole.drop([21, 22]))[0].time) == text(whole.time, str)


@pytest.mark.parametrize("times", [HOURS, DAYS, MONTHS])
@pytest.mark.parametrize("year", [1970, 2042])
def test_a_stray_year_is_named_and_adds_nothing(completed, caplog, times, year):
    rows = table(times)
    rows.loc[41, "time"] = rows.time[41].replace(year=year)
    assert len(completed(rows)[0]) == len(rows) + 1
    assert f" {year}-" in caplog.text


def test_a_long_outage_is_no_stray(completed, caplog):
    whole = table(pd.date_range("2024", periods=1000, freq="h"))
    assert len(completed(whole.drop(range(20, 900)))[0]) == len(whole)
    assert "far apart" not in caplog.text


def opening_hours(days, weekdays=7):
    times = pd.date_range("2024-01-01", periods=48 * days, freq="30min")
    return times[(times.hour >= 6) & (times.hour < 22) & (times.day_of_week < weekdays)]


@pytest.mark.parametrize(
    "times",
    [
        opening_hours(2),
        opening_hours(21, weekdays=5),
        opening_hours(21).astype("M8[s]").astype(int),
        opening_hours(21).astype("M8[ns]").astype(int),
        opening_hours(100)[-600:].tz_localize("Europe/Berlin"),
        pd.bdate_range("2024-01-01", periods=30),
    ],
    ids=[
        "nights",
        "weekends too",
        "Unix times",
        "nanoseconds",
        "over a clock change",
        "business days",
    ],
)
def test_closed_hours_and_days_are_not_invented(completed, times):
    whole = table(times)
    rows, _ = completed(whole.drop([7, 10, 11, 44, 45, 46, 47]))
    assert rows.values.tolist() == completed(whole)[0].values.tolist()
    assert len(rows) == len(whole)


def test_one_shop_may_close_on_sundays(completed):
    whole = table(DAYS)
    whole = whole[(whole.site == "a") | (whole.time.dt.day_of_week < 6)]
    assert len(completed(whole.drop([2, 3, 40]))[0]) == len(whole)


def test_scattered_gaps_are_no_closure(completed):
    whole = table(pd.date_range("2024", periods=96, freq="h"), "abcdefgh")
    kept = np.random.default_rng(0).random(len(whole)) < 0.4
    kept[[0, -1]] = True
    assert len(completed(whole[kept])[0]) == len(whole)


def test_random_times_are_refused(completed):
    with pytest.raises(CptoolError, match="not regular"):
        completed(table(np.random.default_rng(0).random(200)))
