"""Seasons, trends and levels, in the smoother and in the filter."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool.entries import Cells, Entries
from cptool.methods.time.filter import BSCPTime
from cptool.methods.time.fit import BSCPTimeFit
from cptool.methods.time.series import tuning
from cptool.methods.time.tuning import MOVING_RANK
from cptool.metrics.pointwise import rmse
from cptool.metrics.registry import score
from tests.methods.time.seasonal import HOUR, entries_of, traffic
from tests.planted import learner

both = pytest.mark.parametrize("kind", [BSCPTime, BSCPTimeFit])
GRID, SIGNAL = traffic()
ALL = entries_of(GRID, HOUR)
HOURS, SERIES = (ALL.time // HOUR).astype(int), ALL.index[:, 0]


def fitted(kind, entries, order=1, **options):
    model = learner(kind, order, **{"rank": 10, "sweeps": 60} | options)
    model.fit(entries[np.arange(len(entries))])
    return model


def ahead(steps, series=0):
    return Cells(index=np.full((len(steps), 1), series), time=np.array(steps, float))


@pytest.mark.parametrize(
    ("group", "most"),
    [(np.arange(len(ALL)), 0.13), (HOURS // 24 * 8 + SERIES, 0.14), (HOURS // 6, 0.2)],
    ids=["cells", "days", "blocks"],
)
def test_gaps_are_filled_and_covered(group, most):
    held = (np.random.default_rng(0).random(group.max() + 1) < 0.3)[group]
    found = fitted(BSCPTimeFit, ALL[~held], sweeps=None).predict(ALL[held])
    assert rmse(ALL.value[held], found.mean) < most
    assert 0.85 < score(ALL.value[held], found)["coverage90"] < 0.95


def test_long_gaps_get_more_chains_which_do_not_depend_on_the_threads(monkeypatch):
    held = (HOURS // 24 + SERIES) % 4 == 0

    def filled(threads):
        return fitted(BSCPTimeFit, ALL[~held], sweeps=None, threads=threads).predict(ALL[held]).mean

    np.testing.assert_array_equal(averaged := filled(1), filled(3))
    monkeypatch.setattr(tuning, "MORE_CHAINS", 0)
    assert rmse(ALL.value[held], averaged) < rmse(ALL.value[held], filled(1))


@both
def test_a_week_ahead_beats_last_weeks_readings(kind):
    late = HOURS >= 21 * 24
    model = fitted(kind, ALL[~late])
    found, value = model.predict(ALL[late]), ALL.value[late]
    assert model.online.periods == (24 * HOUR, 168 * HOUR)
    assert rmse(value, found.mean) < 0.95 * rmse(GRID[:, -168:], GRID[:, -336:-168])
    assert 0.8 < score(value, found)["coverage90"] < 0.97


def test_a_stream_does_not_wait_for_a_review_to_find_its_week(monkeypatch):
    monkeypatch.setattr(tuning, "EARLY_GROWTH", 4)  # reviews after 8 days, and then after 32
    model = fitted(BSCPTime, ALL[HOURS < 16 * 24], rank=3)
    assert model.online.periods == (24 * HOUR, 168 * HOUR)


def test_a_holiday_does_not_change_its_weekday():
    grid = GRID.copy()
    grid[:, 24:48] = GRID[:, 5 * 24 : 6 * 24]
    found = fitted(BSCPTimeFit, entries_of(grid[:, : 22 * 24], HOUR)).predict(
        ALL[HOURS // 24 == 22]
    )
    assert rmse(SIGNAL[:, 22 * 24 : 23 * 24].T.ravel(), found.mean) < 0.2


def test_a_faint_season_leaves_no_seam_between_cycles():
    rng, hours = np.random.default_rng(0), np.arange(960)
    weather = np.convolve(rng.normal(size=960), 0.98 ** np.arange(300))[:960]
    grid = weather + 1.5 * np.sin(2 * np.pi * hours / 24) + rng.normal(0, 0.2, (6, 960))
    model = fitted(BSCPTimeFit, entries_of(grid, HOUR))
    assert model.online.periods == (24 * HOUR,)
    assert abs(np.diff(model.predict(ahead(np.arange(959, 1010) * HOUR)).mean)).max() < 0.8


def test_a_cycle_starts_after_closed_hours_wherever_the_data_do():
    model = fitted(BSCPTimeFit, ALL[(HOURS % 24 >= 6) & (HOURS > 12)], sweeps=1)
    assert model.online.long.present.ruler.origin % (24 * HOUR) == 6 * HOUR


def test_the_seasons_go_on_before_the_first_reading():
    early = HOURS < 40
    assert rmse(ALL.value[early], fitted(BSCPTimeFit, ALL[~early]).predict(ALL[early]).mean) < 0.35


@both
def test_one_series_keeps_its_trend_and_year_but_does_not_run_away(kind):
    rng, days = np.random.default_rng(0), np.arange(1500)
    truth = days / 300 + np.sin(2 * np.pi * days / 365.24) + 0.5 * (days % 7 == 2)
    model = fitted(kind, entries_of(truth[None, :1400] + rng.normal(0, 0.1, 1400), 24 * HOUR))
    assert rmse(truth[1400:], model.predict(ahead(days[1400:] * 24 * HOUR)).mean) < 0.12
    far = model.predict(ahead([1e11, 1e15]))
    assert (far.bounds(0.9)[1] < 5 * truth.max()).all()


@both
def test_running_totals_are_carried_on(kind):
    totals = 1e5 + np.random.default_rng(0).uniform(1, 2, (1, 320)).cumsum(axis=1)
    found = fitted(kind, entries_of(totals[:, :300])).predict(ahead(range(300, 320))).mean
    assert abs(found - totals[0, 300:]).max() < 4


def test_a_level_that_jumps_is_followed():
    model, later = fitted(BSCPTimeFit, ALL[HOURS < 600]), ALL[HOURS >= 600]
    later.value[later.index[:, 0] == 3] += 4
    settled = (later.time > 610 * HOUR) & (later.index[:, 0] == 3)
    assert rmse(later.value[settled], model.learn(later).mean[settled]) < 0.25


def test_a_series_that_comes_late_is_learned(monkeypatch):
    monkeypatch.setattr(tuning, "OPENING_STEPS", 100)
    model, later = fitted(BSCPTimeFit, ALL[(HOURS < 336) & (SERIES < 7)]), ALL[HOURS >= 336]
    assert model.predict(ahead([336 * HOUR], 7)).std > 3 * model.predict(ahead([336 * HOUR])).std
    last = (later.time > 600 * HOUR) & (later.index[:, 0] == 7)
    assert rmse(later.value[last], model.learn(later).mean[last]) < 0.35


def test_the_filters_state_stops_growing(monkeypatch):
    monkeypatch.setattr(tuning, "OPENING_STEPS", 100)
    monkeypatch.setattr(tuning, "CYCLES_FOR_A_WEEK", 4)
    model, sizes = learner(BSCPTime, 1, rank=3), []
    for half in (HOURS < 336, HOURS >= 336):
        model.learn(ALL[half])
        sizes.append(sum(array.nbytes for array in model.method.state().values()))
    assert sizes[0] == sizes[1]


def test_a_stream_is_the_same_however_it_is_cut_and_saved():
    entries = ALL[:1200]
    whole, first, second = (BSCPTime(1, learner(BSCPTime, 1, rank=3).settings) for _ in range(3))
    whole.settings = first.settings = second.settings = replace(whole.settings, batch_size=100)
    expected = whole.learn(entries).mean
    first.learn(entries[:700])
    second.restore({name: array.copy() for name, array in first.state().items()})
    np.testing.assert_array_equal(second.learn(entries[700:]).mean, expected[700:])
    np.testing.assert_equal(second.state(), whole.state())


def test_held_entries_teach_the_filter_nothing():
    entries, held = ALL[:1500], np.random.default_rng(0).random(1500) < 0.2
    holding, plain = (learner(BSCPTime, 1, rank=3) for _ in range(2))
    found = holding.learn(entries[np.arange(1500)], held)
    plain.learn(entries[~held])
    np.testing.assert_equal(holding.method.state(), plain.method.state())
    assert rmse(entries.value[held][-40:], found.mean[held][-40:]) < 0.5


def test_the_past_outlasts_a_review():
    model, early = fitted(BSCPTimeFit, ALL[HOURS < 100]), ALL[HOURS < 100]
    before = model.predict(early).score.mean
    model.learn(ALL[HOURS >= 100])
    assert len(model.online.periods) == 2
    np.testing.assert_allclose(model.predict(early).score.mean, before, atol=1e-4)


def test_uneven_times_have_seasons_too():
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 30 * 24 * HOUR, 900))
    value = np.sin(2 * np.pi * time / (24 * HOUR)) + rng.normal(0, 0.1, 900)
    entries = Entries(index=np.zeros((900, 1)), time=time, value=value)
    assert rmse(value[800:], fitted(BSCPTimeFit, entries[:800]).predict(entries[800:]).mean) < 0.2


def test_a_pair_of_ids_never_seen_together_gets_its_nodes_factors():
    rng = np.random.default_rng(0)
    sites, kinds, clock = rng.uniform(0.5, 2, 6), rng.uniform(0.5, 2, 4), rng.normal(size=1100)
    step, site, kind = np.indices((1100, 6, 4)).reshape(3, -1)
    value = sites[site] * kinds[kind] * clock[step] + rng.normal(0, 0.1, len(step))
    entries = Entries(index=np.column_stack([site, kind]), time=step, value=value)
    absent = (site == 2) & (kind == 1)
    model = fitted(BSCPTimeFit, entries[~absent], order=2, rank=3)
    assert model.online.step
    assert rmse(value[absent], model.predict(entries[absent]).mean) < 0.3 * value[absent].std()


@both
@pytest.mark.parametrize(
    "grid", [np.ones((2, 30)), np.arange(60.0).reshape(2, 30), SIGNAL[:2, :99]]
)
def test_exact_series_stay_finite(kind, grid):
    found = fitted(kind, entries_of(grid)).predict(ahead([grid.shape[1]]))
    assert np.isfinite([found.mean, found.std]).all()


@pytest.mark.parametrize(
    ("period", "lengths", "remarks"),
    [
        (None, [24, 168], ["repeat after a day and a week"]),
        ("none", [], []),
        ([timedelta(hours=12), 36], [12, 36], []),
        (["24h", "1y"], [24], ["Of --period 1y 1d, the model uses a day"]),
    ],
)
def test_periods_are_named_or_given(period, lengths, remarks):
    where = pd.DataFrame({"id": SERIES, "time": pd.to_datetime(ALL.time, unit="s")})
    model = cptool.BSCPTimeFit(rank=3, sweeps=5, period=period).fit(where, ALL.value)
    assert model.model_.method.posterior.periods == tuple(HOUR * it for it in lengths)
    assert all(part in text for part, text in zip(remarks, model.remarks(), strict=True))


def test_counts_are_modelled_as_roots_and_readings_of_even_noise_are_not():
    counts = np.random.default_rng(0).poisson(np.exp(SIGNAL + 2))
    roots = [
        fitted(BSCPTimeFit, entries_of(it), sweeps=1).scaling.choices.root
        for it in (counts, GRID + 50)
    ]
    assert roots[0] > 1 == roots[1]


def test_the_rank_is_generous_only_for_long_series():
    method, few = learner(BSCPTimeFit, 1).method, ALL[::37]
    assert method.own_rank((8,), len(ALL), lambda: ALL) == tuning.RANK
    sparse = replace(few, index=HOURS[::37, None] // 7)
    assert method.own_rank((100,), len(few), lambda: sparse) == MOVING_RANK < tuning.RANK
