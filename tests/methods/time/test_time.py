"""bscp-time, as a filter and as a smoother."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from cptool.entries import Cells, Entries
from cptool.errors import CptoolError, NotApplicable
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.fit import BSCPFit
from cptool.methods.time.filter import BSCPTime
from cptool.methods.time.fit import BSCPTimeFit
from cptool.methods.time.trajectories import suits_trajectories
from cptool.metrics.pointwise import rmse
from cptool.metrics.registry import score
from tests.planted import learner, planted

both = pytest.mark.parametrize("kind", [BSCPTime, BSCPTimeFit])


def waves(steps=400, noise=0.1):
    """Ten sensors by four variables, each sensor on its own slow wave, at uneven times."""
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([1, 1, 1, 2], steps))
    step, sensor, variable = np.indices((steps, 10, 4)).reshape(3, -1)
    phases, periods = rng.uniform(0, 6, (10, 2)), rng.uniform(5, 15, (10, 2))
    paths = np.sin(times[step, None] / periods[sensor] + phases[sensor])
    signal = (paths * rng.normal(size=(4, 2))[variable]).sum(1)
    value = signal / signal.std() + noise * rng.normal(size=len(signal))
    return Entries(index=np.column_stack([sensor, variable]), value=value, time=times[step])


def tenth(entries):
    return np.random.default_rng(1).random(len(entries)) < 0.1


def new(kind, **options):
    return learner(kind, 2, **{"rank": 3} | options)


@pytest.fixture(scope="module")
def smoothed():
    method = new(BSCPTimeFit)
    method.fit(waves()[:12_000])
    return method


@pytest.mark.parametrize(("kind", "most"), [(BSCPTime, 0.22), (BSCPTimeFit, 0.14)])
def test_follows_what_a_static_model_cannot(kind, most):
    entries = waves()
    held = tenth(entries)
    found = new(kind).fit_holding_out(entries, held)
    slots = np.unique(entries.time, return_inverse=True)[1]
    as_mode = Entries(index=np.column_stack([entries.index, slots]), value=entries.value)
    static = learner(BSCPFit, rank=3).fit_holding_out(as_mode, held)
    assert rmse(entries.value[held], found.mean) < most < rmse(entries.value[held], static.mean)
    assert 0.85 < score(entries.value[held], found)["coverage90"] < 0.96


@both
@pytest.mark.parametrize(("unit", "origin"), [(3600, 1.7e9), (1e-6, 0)])
def test_the_unit_of_time_does_not_matter(kind, unit, origin):
    entries = waves(100)
    held = tenth(entries)
    plain = new(kind).fit_holding_out(entries, held)
    other = new(kind).fit_holding_out(replace(entries, time=origin + unit * entries.time), held)
    assert rmse(plain.mean, other.mean) < 0.005


def test_held_entries_teach_the_filter_nothing():
    entries, holding, plain = waves(100), new(BSCPTime), new(BSCPTime)
    held = tenth(entries)
    holding.learn(entries, held)
    plain.learn(entries[~held])
    np.testing.assert_equal(holding.method.state(), plain.method.state())


def test_times_with_no_data_are_interpolated():
    entries = waves()
    held = entries.time % 7 == 0
    found = new(BSCPTimeFit).fit_holding_out(entries, held)
    assert rmse(entries.value[held], found.mean) < 0.16


@both
def test_forecasts_widen(kind):
    method = new(kind)
    method.fit(waves())
    ahead = Cells(index=np.zeros((4, 2)), time=method.online.now + np.array([0, 2, 10, 100]))
    assert (np.diff(method.predict(ahead).std) > 0).all()


def test_a_filter_refuses_the_past():
    method = new(BSCPTime)
    method.learn(waves(20))
    with pytest.raises(CptoolError, match="cptool fit"):
        method.predict(waves(20))


def copy_of(smoothed):
    other = new(BSCPTimeFit)
    other.restore(smoothed.state())
    other.method.restore(copy.deepcopy(smoothed.method.state()))
    return other


def test_a_stream_carries_on_from_a_fit(smoothed):
    method, entries = copy_of(smoothed), waves()
    later = entries[12_000:]
    assert rmse(later.value, method.learn(later).mean) < 0.25
    np.testing.assert_equal(method.predict(entries[:99]).mean, smoothed.predict(entries[:99]).mean)


def test_the_past_survives_a_change_of_units(smoothed):
    method, entries = copy_of(smoothed), waves()
    later = entries[12_000:]
    method.learn(replace(later, value=20 + 5 * later.value))
    assert method.scaling.overall.scale > 2 * smoothed.scaling.overall.scale
    np.testing.assert_allclose(
        method.predict(entries[:99]).mean, smoothed.predict(entries[:99]).mean, atol=1e-3
    )


@both
@pytest.mark.parametrize("per_time", [10, 5000])
def test_noise_free_readings_stay_finite(kind, per_time):
    count = 1_000_000 if kind.one_pass else 50_000
    entries = replace(planted((12, 6), count=count, noise=0), time=np.arange(count) // per_time)
    held = tenth(entries) & (entries.time > entries.time[-1] / 2)
    assert rmse(entries.value[held], new(kind, rank=10).fit_holding_out(entries, held).mean) < 0.05


def test_nodes_add_up_to_the_prediction(smoothed):
    cells = waves()[::400]
    columns = [*cells.index.T, np.zeros(len(cells), int)]
    nodes = np.array(
        [smoothed.online.nodes(k, index, time=cells.time).mean for k, index in enumerate(columns)]
    )
    centre, scale = smoothed.scaling.units(None)
    rebuilt = centre + scale * (nodes[:, :, :-1].prod(0).sum(1) + nodes[:, :, -1].sum(0))
    np.testing.assert_allclose(rebuilt, smoothed.predict(cells).mean, atol=1e-4)


def test_late_entries_are_counted_and_too_many_are_refused():
    entries, method = waves(100), new(BSCPTime)
    method.learn(Entries.join([entries[30:], entries[:30]]))
    assert method.online.late == 30
    with pytest.raises(CptoolError, match="cptool fit"):
        new(BSCPTime).learn(entries[np.arange(len(entries))[::-1]])


def test_it_recovers_from_a_change_where_a_static_filter_does_not():
    halves = [planted((15, 8), count=30_000, seed=seed) for seed in (0, 1)]
    entries = replace(Entries.join(halves), time=np.arange(60_000) // 100)
    after = slice(35_000, 40_000)
    moving, static = (
        new(kind, batch_size=100).learn(entries).mean for kind in (BSCPTime, BSCPPlus)
    )
    assert rmse(entries.value[after], moving[after]) < 0.2
    assert rmse(entries.value[after], static[after]) > 0.5


@both
def test_other_noise(kind):
    entries = waves(200)
    held = tenth(entries)
    labels = replace(entries, value=entries.value > 0)
    assert (
        score(labels.value[held], new(kind, noise="binary").fit_holding_out(labels, held))["auc"]
        > 0.9
    )
    spoilt = replace(entries, value=entries.value + 10 * (np.arange(len(entries)) % 23 == 0))
    assert (
        rmse(entries.value[held], new(kind, noise="robust").fit_holding_out(spoilt, held).mean)
        < 0.35
    )


@both
def test_one_series_per_node_and_no_time(kind):
    entries = waves()
    series = replace(entries, index=entries.index[:, :1])[entries.index[:, 1] == 0]
    found = learner(kind, 1, rank=3).fit_holding_out(series, tenth(series))
    assert rmse(series.value[tenth(series)], found.mean) < 0.6 * series.value.std()
    with pytest.raises(NotApplicable, match="--time"):
        new(kind).fit(replace(entries, time=None))


def test_sensors_suit_trajectories_and_film_goers_do_not():
    assert suits_trajectories(waves())
    assert not suits_trajectories(
        replace(planted((600, 300), count=30_000), time=np.arange(30_000))
    )
