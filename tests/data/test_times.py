from datetime import UTC, datetime

import numpy as np
import pytest

from cptool.data.columns import Columns, Schema
from cptool.data.reading.source import open_source
from cptool.data.times import format_times, parse_time
from cptool.errors import CptoolError

DAY = datetime(2024, 3, 15, tzinfo=UTC).timestamp()
EVENING = DAY + 20.5 * 3600


@pytest.fixture
def times(read):
    def of(*cells, header="t", **asked):
        lines = [f"site;{header};value", *(f"a;{cell};1" for cell in cells)]
        asked.setdefault("time", header.replace(";", " "))
        return [row[1] for row in read("\n".join(lines), **asked)]

    return of


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15",
        "2024/3/15",
        "20240315",
        "15.03.2024",
        "15.3.24",
        "15/03/2024",
        "3/15/24",
        "15-03-2024",
        "15 Mar 2024",
        "15-Mar-24",
        "March 15, 2024",
        "Friday, 15th March 2024",
        "15MAR2024",
        "2024-W11-5",
        "2024-075",
        "2024031500",
        "3/15/2024 12:00 AM",
    ],
)
def test_spellings_of_a_date(times, text):
    assert times(text) == [DAY]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15 20:30",
        "2024-03-15T20:30:00.000Z",
        "2024-03-15T22:00:00+01:30",
        "2024-03-15 15:30 -0500",
        "3/15/2024 8:30 pm",
        "15.03.2024 20:30:00",
        "20240315203000",
    ],
)
def test_spellings_of_a_moment(times, text):
    assert times(text) == [EVENING]


@pytest.mark.parametrize(
    "text",
    [
        "202407",
        "2024-07",
        "2024M07",
        "Jul-24",
        "07.2024",
        "2024Q3",
        "Q3 2024",
        "2024H2",
        "2024-W27",
    ],
)
def test_a_period_is_read_as_its_start(times, text):
    assert times(text) == [datetime(2024, 7, 1, tzinfo=UTC).timestamp()]


def test_six_digits_are_weeks_if_the_name_or_the_numbers_show_it(times):
    assert times("202411", header="YearWeek") == times("202411", "202413")[:1] == [DAY - 4 * 86400]


def test_a_month_and_a_number_that_runs_like_a_day_are_refused(times):
    with pytest.raises(CptoolError, match="may be a day or a month"):
        times("Jan-21", "Jan-22")


def test_numbers_and_times_of_day_stay_numbers(times):
    assert times("1", "2,5", "1e3") == [1, 2.5, 1000]
    assert times("08:30", "9:00:01") == [30600, 32401]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("year;month;day;hour;minute", "2024;3;15;20;30"),
        ("Minute;Hour;Day;Month;Year", "30;20;15;3;2024"),
        ("y;m;d;clock", "2024;3;15;20:30"),
        ("date;time", "15.03.2024;8:30 PM"),
        ("day;hour", "2024-03-15;20,5"),
        ("Week;Year;Weekday;Hour", "11;2024;5;20,5"),
        ("year;doy;hour", "2024;75;20,5"),
        ("year;month;day;clock", "2024;March;15;21:30+01:00"),
    ],
)
def test_a_time_in_parts(times, header, row):
    assert times(row, header=header) == [EVENING]


def test_the_order_of_day_and_month_is_shown_or_named(times):
    first_of_february = DAY - 43 * 86400
    assert times("01/02/2024", "15/03/2024") == [first_of_february, DAY]
    assert times("02/01/2024", "03/15/2024") == [first_of_february, DAY]
    assert times("01/02/2024", date_order="dmy") == [first_of_february]
    with pytest.raises(
        CptoolError, match=r"line 3, column t: '01/02/2024' is ambiguous.*--date-order"
    ):
        times("01/01/2024", "01/02/2024")


@pytest.mark.parametrize(
    ("first", "bad"),
    [
        ("2024-03-15", "2024-02-30"),
        ("2024-03-15", "24-03-15"),
        ("2024-03-15", "soon"),
        ("2024-03-15", "17"),
        ("2024-03-15", ""),
        ("15/03/2024", "03/15/2024"),
        ("1", "2024-03-15"),
        ("08:30", "08:75"),
    ],
)
def test_a_bad_time_is_located(times, first, bad):
    with pytest.raises(CptoolError, match="line 3, column t"):
        times(first, bad)


def test_parts_must_make_a_date(times):
    with pytest.raises(CptoolError, match="line 2, column year month day: this is not a date"):
        times("2023;2;29", header="year;month;day")
    with pytest.raises(CptoolError, match="weeks are ISO's"):
        times("2023;53", header="year;week")
    with pytest.raises(CptoolError, match="from the year down"):
        times("2;28", header="month;day")


@pytest.mark.parametrize(
    ("time", "dates", "text"),
    [
        (DAY, True, "2024-03-15"),
        (EVENING, True, "2024-03-15 20:30:00"),
        (DAY + 0.25, True, "2024-03-15 00:00:00.250000"),
        (7.0, False, "7"),
        (0.1, False, "0.1"),
    ],
)
def test_written_times_read_back(time, dates, text):
    assert format_times(np.array([time]), dates).to_pylist() == [text]
    assert parse_time(text, Schema((), dates=dates)) == time


@pytest.mark.parametrize("piece_bytes", [50, 1 << 20])
def test_files_are_merged_by_time(write, monkeypatch, piece_bytes):
    monkeypatch.setattr("cptool.data.formats.text.input.PIECE_BYTES", piece_bytes)
    random = np.random.default_rng(0)
    series = {
        site: np.sort(random.integers(0, 300, size)) for site, size in [("a", 900), ("b", 400)]
    }
    files = [
        write("".join(f"{site},{t},{t}\n" for t in times) + f"{site},999,NA\n" * 40, f"{site}.csv")
        for site, times in series.items()
    ]
    source = open_source(files, Columns(("1",), ("3",), ("2",)), by_time=True)
    rows = source.all_rows()
    assert rows.time.tolist() == rows.value.tolist() == sorted([*series["a"], *series["b"]])
    assert rows[rows.ids[0].to_numpy(False) == "b"].time.tolist() == series["b"].tolist()
    assert (rows.skipped, source.fraction_read) == (80, 1)


def test_a_late_row_keeps_its_place_in_a_merge(write):
    files = [write("a,1,1 / a,5,1 / a,2,1 / a,7,1", "a.csv"), write("b,3,1 / b,6,1", "b.csv")]
    rows = open_source(files, Columns(("1",), ("3",), ("2",)), by_time=True).all_rows()
    assert rows.time.tolist() == [1, 3, 5, 2, 6, 7]
