import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cptool import CPALS, BSCPFit, BSCPTime, CptoolError
from cptool.model.faults.events import KINDS, Panel
from cptool.model.faults.scanning import Scanner
from cptool.model.faults.stuck import stuck_runs
from tests.model.tables import MODES, ratings

HOURS = pd.date_range("2024-03-01", periods=480, freq="h", name="time")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def site(series=6, seed=0):
    rng = np.random.default_rng(seed)
    day = np.sin(np.arange(len(HOURS)) * np.pi / 12)[:, None]
    readings = 50 + day * rng.uniform(5, 10, series) + rng.normal(size=(len(HOURS), series))
    return pd.DataFrame(readings, HOURS, [f"s{number}" for number in range(series)]).round(2)


def detected(table, **asked):
    return BSCPTime(rank=2).detect(table.index, table, **asked)


def hours(events):
    """Each event as its series, its kind, and the hours of its ends."""
    start, end = (HOURS.get_indexer(pd.to_datetime(events[it])) for it in ("start", "end"))
    return sorted(
        zip(events.variable.fillna(""), events.kind, start.tolist(), end.tolist(), strict=True)
    )


def test_the_command_lists_each_kind_of_fault_and_nothing_else(cli):
    table = site()
    table.iloc[100, 0] += 15
    table.iloc[200:224, 1] -= 8
    table.iloc[300:320, 2] = 50.5
    table.iloc[400, 3] = 3e7  # which the learner leaves out
    table.to_csv("site.csv")
    done = cli("detect", "site.csv", "--time", "time", "--rank", 2, "--figure", "f.svg")
    events = pd.read_csv(io.StringIO(done.out))
    assert list(events)[:5] == ["variable", "start", "end", "kind", "score"]
    assert hours(events) == [
        ("s0", "spike", 100, 100),
        ("s1", "shift", 200, 223),
        ("s2", "stuck", 300, 319),
        ("s3", "spike", 400, 400),
    ]
    assert events.score.is_monotonic_decreasing
    assert (events.reading[0], events.expected[0]) == pytest.approx((3e7, 45), rel=0.2)
    assert "4 events" in Path("f.svg").read_text()


def test_clean_series_have_no_events_unless_some_are_asked_for(cli):
    site().to_csv("site.csv")
    asked = "detect", "site.csv", "--time", "time", "--rank", 2
    assert len(cli(*asked, "--figure", "f.png").out.splitlines()) == 1
    assert len(cli(*asked, "--top", 2).out.splitlines()) == 3


def test_what_hits_most_series_is_one_event_without_ids():
    table = site()
    table.iloc[100, :5] += 30
    table.iloc[250:270] = 0
    assert hours(detected(table)) == [("", "spike", 100, 100), ("", "stuck", 250, 269)]


@pytest.mark.parametrize("series", [1, 2])
def test_a_fault_is_laid_to_its_own_series_among_few(series):
    table = site(series)
    table.iloc[100, 0] += 30
    assert hours(detected(table)) == [("s0", "spike", 100, 100)]


def test_a_lasting_shift_runs_to_the_end():
    table = site()
    table.iloc[300:, 1] += 10
    assert hours(detected(table)) == [("s1", "shift", 300, 479)]


def test_the_ends_of_running_totals_are_no_events():
    table = site(3).cumsum()
    table.iloc[100, 1] += 200
    events = detected(table)
    assert hours(events[events.score > 10]) == [("s1", "spike", 100, 100)]


@pytest.mark.parametrize(("kind", "size"), [(BSCPFit, 1e9), (CPALS, 20)])
def test_without_time_an_event_is_one_entry(kind, size):
    table, estimator = ratings(), kind(rank=3)
    table.loc[[70, 5], "rating"] += [size, 12]
    events = estimator.detect(table[MODES], table.rating, top=2)
    assert events.start.isna().all() and set(events.kind) == {"spike"}
    assert events.reading.tolist() == table.rating[[70, 5]].tolist()
    assert events.user.tolist() == table.user[[70, 5]].tolist()
    assert not hasattr(estimator, "model_")


def test_too_few_readings_are_refused():
    with pytest.raises(CptoolError, match="too few"):
        detected(site(1)[:5])


def one_series(count):
    return Panel(np.zeros(count, int), np.arange(count, dtype=float))


def test_a_shift_is_found_in_a_series_that_wanders():
    walk = np.random.default_rng(0).normal(size=2000).cumsum()
    walk[700:760] += 15
    events = Scanner(one_series(2000), walk, walk, 5).events(walk)
    assert [(first, last, KINDS[kind]) for first, last, kind, _ in events] == [(700, 759, "shift")]


def test_dry_spells_and_nights_are_not_stuck():
    rng = np.random.default_rng(0)
    rain = np.repeat(rng.random(500) < 0.1, 4) * rng.exponential(size=2000)
    sun = np.sin(np.arange(2000) * np.pi / 12).clip(0) * rng.random(2000)
    for values in (rain, sun):
        assert stuck_runs(one_series(2000), values)["score"].max() < 3
    sun[500:600] = 0.3
    assert stuck_runs(one_series(2000), sun)["score"].max() > 6
